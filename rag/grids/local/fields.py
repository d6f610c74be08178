"""Tells which of the usual things a column asks of an invoice, a report, a paper or a mail."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from tomllib import loads

from rag.errors import EmbedderDown
from rag.retrieval.glossary import phrase_of
from rag.retrieval.search import Search
from rag.text.words import tokens
from rag.types import Column

CLOSE, VERY_CLOSE = 0.6, 0.8  # cosines: for a question in a field's own words, and for one with others

_IDLE = frozenset(phrase_of("what which name document file report paper study article invoice receipt email"))
_COMPANY = frozenset(phrase_of("company"))


@dataclass(frozen=True, eq=False)
class Field:
    asked: str  # its wordings. The first is its name.
    type: str = "text"
    labels: str = ""  # that it is printed after, the likeliest first
    then: str = ""  # the fields whose labels come next
    part: str = ""  # of what follows the label: "name", "issuer", "code" or "currency"
    role: str = ""  # of `About`
    about: str = ""  # "title", "period", or the period's "end"
    point: str = ""  # of a summary
    has: str = ""  # the beginnings of words, one of which stands near it
    pattern: str = ""  # of a name that is repeated
    count: str = ""  # the reader's question, for a number that is also given for parts
    wording: str = ""  # of a typical sentence
    row: Sequence[str] = ()  # groups as in `has`, for a row of the cash flows that means "yes"
    claim: str = ""  # what "yes" asserts

    @property
    def wordings(self) -> list[str]:
        return self.asked.split(", ")


@cache
def fields() -> dict[str, list[Field]]:
    """By the kind of document."""
    kinds = loads(files(__package__).joinpath("fields.toml").read_text("utf-8"))
    return {kind: [Field(**each) for each in own] for kind, own in kinds.items()}


def labels_of(field: Field) -> list[str]:
    following = [each.labels for each in fields()["bill"] if each.wordings[0] in field.then.split(", ")]
    return ", ".join(filter(None, [field.labels, *following])).split(", ")


def field_asked(search: Search, kinds: Sequence[str], column: Column) -> tuple[Field, str | None] | None:
    """With a doubt if the column has a word that the field has not, as "Tax rate" has."""
    types = {column.type, *{"choice": ["text"], "number": ["money"]}.get(column.type, [])}
    fitting = [
        (field, wording)
        for kind in kinds
        for field in fields().get(kind, ())
        for wording in field.wordings
        if field.type in types or (column.type == "text" and field.type != "yes_no")
    ]
    key = key_of(column.question)
    if same := next((field for field, wording in fitting if key_of(wording) == key), None):
        return same, None
    if near := [pair for pair in fitting if key & key_of(pair[0].asked)]:
        with suppress(EmbedderDown):  # the search will say so
            cosines = search.closeness(column.question, [wording for _, wording in near])
            cosine, (field, _) = max(zip(cosines, near, strict=True), key=lambda pair: pair[0])
            if cosine > CLOSE and key <= key_of(field.asked):
                return field, None
            if cosine > VERY_CLOSE:
                return field, f"The question was taken to ask for the {field.wordings[0]}."
    return None


def key_of(text: str) -> frozenset[str]:
    """The stems that tell it from other questions. A label such as "To" is kept as it is."""
    words = frozenset(phrase_of(text)) - _IDLE
    return words - _COMPANY - {"s"} or words or frozenset(tokens(text))
