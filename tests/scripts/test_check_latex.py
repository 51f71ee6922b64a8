LOG = r"""rvemu table 0
Underfull \hbox (badness 10000) in paragraph at lines 3--4
rvemu table 1
Overfull \hbox (84.95895pt too wide) in paragraph at lines 8--40
LaTeX Warning: Float too large for page by 150.0pt on input line 43.
rvemu table 2
! Undefined control sequence.
Missing character: There is no ^^d0 in font cmr10!
"""


def test_each_fault_in_a_log_is_laid_to_its_table(script):
    faults = script("check_latex").faults_in(LOG, ["good", "big", "odd"])
    assert [fault.partition(":")[0] for fault in faults] == ["'big'", "'big'", "'odd'", "'odd'"]
