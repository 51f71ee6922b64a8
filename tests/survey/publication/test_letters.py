import re

import pytest

from survey.publication.letters import distinct_names, escaped, in_ascii


@pytest.mark.parametrize(
    ("name", "latex", "plain"),
    [
        ("α¹ Cen", r"\ensuremath{\alpha}\textsuperscript{1} Cen", "alpha1 Cen"),
        ("λ And", r"\ensuremath{\lambda} And", "lambda And"),
        ("Тау Кита", "Tau Kita", "Tau Kita"),
        ("Ce\u0301 ę", r"C\'e e", "Ce e"),
        ("a_1 & 5%\n\n\\x{}", r"a\_1 \& 5\% {\textbackslash}x\{\}", r"a_1 & 5% \x{}"),
        ("a--b|\udc80", r"a-{}-b{\textbar}?", "a--b|?"),
    ],
)
def test_a_name_stays_text(name, latex, plain):
    assert (escaped(name), in_ascii(name)) == (latex, plain)


def test_no_letter_needs_a_package():
    own = "ensuremath textsuperscript textsubscript textbackslash textbar texttt char textasciicircum textasciitilde"
    own += " textendash textemdash pm circ hspace c r u v H i j l L o O ae AE oe OE ss varepsilon varphi"
    own += " alpha beta gamma delta zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon chi psi omega"
    own += " Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
    latex = escaped(" ".join(map(chr, range(0x2800))))
    assert latex.isascii()
    assert set(re.findall(r"\\([A-Za-z]+)", latex)) <= set(own.split())


def test_only_a_word_that_no_column_could_hold_is_broken():
    assert escaped("Gaia DR3 4318465066420528000") == "Gaia DR3 4318465066420528000"
    assert escaped("W" * 40).split(r"\hspace{0pt}") == ["WW"] * 20


def test_different_stars_never_get_one_name():
    names = ["Тау", "Tau", "Taú", "Tau (2)", "x" * 300, "x" * 301]
    spelt = distinct_names(names, in_ascii)
    assert len(set(spelt.values())) == len(names)
    assert (spelt["Tau"], spelt["Tau (2)"]) == ("Tau", "Tau (2)")
