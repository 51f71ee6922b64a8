"""Filling in the templates."""

import math
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2

from fit import InputError
from survey.report.site import star_link

# What one odd star may raise, which must not cost a survey its report.
ODDITIES = (InputError, ValueError, ArithmeticError, LookupError, TypeError)


def figure_text(value: Any, spec: str = ".4g") -> str:
    """A cell of a table: empty when the value is missing."""
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return ""
    text = format(value, spec)
    return (f"{float(text):.0f}" if "e+" in text and abs(value) < 1e9 else text).replace("-", "−")


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    return "under 0.1%" if share < 0.001 else "over 99.9%" if share > 0.999 else f"{share:.1%}"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("survey.report")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    templates.filters |= {"figure": figure_text, "percent": percent}
    templates.globals["link"] = star_link
    return templates


def render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(**context)


def whole_page(template: str, **context: Any) -> bytes:
    """From a `template` that extends base.html."""
    made = f"rvemu {version('rvemu')}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    return render(template, made=made, **context).encode(errors="backslashreplace")
