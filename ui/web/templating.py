"""HTML comes only from templates/, where every value is escaped."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rag.text.wording import count
from ui.web.choices import MODES, ROUTES


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def icon(name: str) -> Markup:
    return Markup('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>').format(name)


def commands(message: str) -> Markup:
    """Sets a message's `commands` as code, and leaves the rest as text."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ui.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(icon=icon, count=count, routes=ROUTES, modes=MODES)
    environment.filters["commands"] = commands
    return environment
