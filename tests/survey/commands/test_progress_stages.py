import logging

from survey.commands.progress import showing_stages


def test_a_long_fit_says_what_it_is_doing_and_a_short_one_nothing(capsys):
    for seconds in (0, 3600):
        with showing_stages(seconds):
            logging.getLogger("fit.search").info("seeking planet %d", seconds)
    logging.getLogger("fit.search").info("afterwards")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith("seeking planet 0")
