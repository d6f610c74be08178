"""The ways of answering and the search modes, in the page's words."""

from typing import NamedTuple

from rag.types import Route, SearchMode


class Choice(NamedTuple):
    label: str
    meaning: str


ROUTES: dict[Route, Choice] = {
    "search": Choice("Search", "Finds the few best passages and answers from them"),
    "summary": Choice("Summary", "Covers the whole text, in order"),
    "table": Choice("Calculation", "Counts, adds and filters over every row of a sheet"),
    "compare": Choice("Comparison", "Searches each document and sets the findings in a table"),
    "outline": Choice("Outline", "Lists the chapters and headings"),
    "catalog": Choice("Document list", "Lists the documents themselves"),
    "rework": Choice("Rework", "Reshapes the answer before this one, without a new search"),
}

MODES: dict[SearchMode, Choice] = {
    "mix": Choice("Mix", "Chooses for each question. Best for most people"),
    "naive": Choice("Naive", "By meaning alone. Quickest, but may miss exact names and numbers"),
    "hybrid": Choice("Hybrid", "By meaning and by the exact words"),
    "local": Choice(
        "Local", "Hybrid, plus the clauses, definitions and names that the best passages mention"
    ),
    "global": Choice("Global", "Across the outlines of all the documents, for broad questions"),
}
