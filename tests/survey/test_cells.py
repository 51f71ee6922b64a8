import itertools

from survey.cells import text_cell


def test_no_text_becomes_a_formula_and_no_two_texts_become_one():
    texts = set(map("".join, itertools.product(["", "'", "=", "+", "-", "@", " ", "\t", "\r", "a"], repeat=3)))
    cells = set(map(text_cell, texts))
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert len(cells) == len(texts)


def test_ordinary_names_are_left_alone():
    for name in ("BD+20 2457", "K2-24", "α Cen", "'Oumuamua", ""):
        assert text_cell(name) == name
