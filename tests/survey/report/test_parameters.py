from fit import StarFit


def test_a_fit_prints_briefly_and_safely_in_a_notebook(by_hand):
    fit = by_hand(name="<b>", instruments=["<i>"])
    assert repr(fit) == "StarFit('<b>': ok; P = 37 d)"
    assert "<b>" not in fit._repr_html_() and "<i>" not in fit._repr_html_()
    assert f"{fit.tables['planets'][0]['tc']:.5f}" in fit._repr_html_()
    assert "too few points" in StarFit.failed("s", "too few points")._repr_html_()
