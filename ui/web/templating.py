"""HTML comes only from templates/, where every value is escaped."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rag.chat.transcript import excerpt
from rag.grounding.tally import LABELS, why
from rag.library.about.vocabulary import KINDS
from rag.library.about.wording import facts, taken_to_mean, what_and_when, whose
from rag.text.wording import cite_pages, clock, count, page_word
from rag.types import Route, SearchMode

STATIC = Path(__file__).parent / "static"


class Option(NamedTuple):
    """A way of answering or a search mode, in the page's words."""

    label: str
    meaning: str


ROUTES: dict[Route, Option] = {
    "search": Option("Search", "Finds the few best passages and answers from them"),
    "summary": Option("Summary", "Covers the whole text, in order"),
    "table": Option("Calculation", "Counts, adds and filters over every row of a sheet"),
    "calculate": Option("Arithmetic", "Works out a change, a share or a ratio from a table’s cells"),
    "compare": Option("Comparison", "Asks the same of each document, and sets the answers in a table"),
    "outline": Option("Outline", "Lists the chapters and headings"),
    "catalog": Option("Document list", "Lists the documents themselves"),
    "rework": Option("Rework", "Reshapes the answer before this one, without a new search"),
    "cards": Option("Study cards", "Makes checked cards and a quiz from the whole text"),
}

MODES: dict[SearchMode, Option] = {
    "mix": Option("Mix", "Chooses for each question. Best for most people"),
    "naive": Option("Naive", "By meaning alone. Quickest, but may miss exact names and numbers"),
    "hybrid": Option("Hybrid", "By meaning and by the exact words"),
    "local": Option(
        "Local", "Hybrid, plus the clauses, definitions and names that the best passages mention"
    ),
    "global": Option("Global", "Across the outlines of all the documents, for broad questions"),
}


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def icon(name: str) -> Markup:
    return Markup('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>').format(name)


def commands(message: str) -> Markup:
    """Sets a message's `commands` as code, and leaves the rest as text."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


@cache
def static_address() -> str:
    """Of the scripts and styles. It changes with them, so a browser need not ask for each at every load."""
    files = sorted([*STATIC.glob("js/*"), *STATIC.glob("css/*"), *STATIC.glob("icons/*")])
    return "ui/" + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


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
    environment.globals.update(icon=icon, count=count, routes=ROUTES, modes=MODES, static=static_address())
    environment.globals.update(kinds=KINDS, about_facts=facts, what_and_when=what_and_when, whose=whose)
    environment.globals.update(taken_to_mean=taken_to_mean, labels=LABELS, why=why, excerpt=excerpt)
    environment.globals.update(clock=clock, cite_pages=cite_pages, page_word=page_word)
    environment.filters["commands"] = commands
    return environment
