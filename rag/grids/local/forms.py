"""Cells from the labelled values of an invoice, a receipt or another short form."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rag.errors import EmbedderDown, Unavailable
from rag.grids.local.document import Document
from rag.grids.local.fields import Field, key_of, labels_of
from rag.grids.local.labels import Labelled, known, plain
from rag.grids.local.picking import Picked
from rag.grids.local.statements import Statement
from rag.grids.values import Amount, values_in
from rag.library.about.names import is_company, name_at
from rag.models.encoders import multilingual
from rag.tools.quotes import Quote
from rag.types import Column, Source

ALIKE = 0.6  # the cosine of a label that may be the one meant
LETTERHEAD = 6  # lines

_CODE = re.compile(r"#? ?((?:[A-Z]{1,4} )?[\w/.-]{0,20}\d[\w/-]{0,30})(?:$|\s+[^\W\d])")
_ADDRESS = re.compile(r",(?! (?:Inc|LLC|Ltd|LLP)\b)| \d{1,5} (?=[A-Z])")
_SUM = re.compile(r"\d[.,]\d\d\b")


def by_label(document: Document, column: Column, field: Field | None) -> Picked | None:
    """The label that is worded as the column is comes first, and then the field's."""
    key, usual = key_of(plain(column.question)), labels_of(field) if field else []
    found = [(each, value) for each in document.labelled if (value := _value(each, column, field))]
    same = [pair for pair in found if key_of(pair[0].label) == key and (pair[0].label in usual or not field)]
    same += sorted((x for x in found if x[0].label in usual), key=lambda pair: usual.index(pair[0].label))
    if not same:
        return _letterhead(document) if field and field.part == "issuer" else None
    best = same[0][1]
    rivals = (f"It may be {y.value} ({x.label}) instead." for x, y in same if y.value != best.value)
    return best._replace(doubt=next(rivals, best.doubt))


def by_a_like_label(document: Document, column: Column, field: Field | None) -> Picked | None:
    """Never sure. The usual labels of other things are left out."""
    others = (each for each in document.labelled if each.label not in known())
    found = [(each.label, value) for each in others if (value := _value(each, column, field))]
    with suppress(EmbedderDown, Unavailable):
        if found:
            question = field.wordings[0] if field else column.question
            cosines = _closeness(document, question, [label for label, _ in found])
            cosine, (label, best) = max(zip(cosines, found, strict=True), key=lambda pair: pair[0])
            if cosine > ALIKE:
                return best._replace(doubt=f"It is labelled “{label}”, which may be something else.")
    return None


def _closeness(document: Document, question: str, labels: Sequence[str]) -> list[float]:
    kit = document.context.kit
    if document.is_english or not (embedder := kit.encoders.get(multilingual.ROLE)):
        return kit.search.closeness(question, labels)
    vectors = embedder.embed_queries([question, *labels])
    return list(map(float, vectors[1:] @ vectors[0]))


def _value(labelled: Labelled, column: Column, field: Field | None) -> Picked | None:
    text, statement, part = labelled.value, labelled.statement, field.part if field else ""
    kind = "money" if part == "currency" else field.type if field else column.type
    if kind in ("date", "money", "number"):
        found = values_in(column.model_copy(update={"type": kind}), text)
        amount = Amount.stored(found[0].value) if found else None
        if not found or (kind == "money" and not (_SUM.search(text) or (amount and amount.currency))):
            return None
        if part == "currency":
            return Picked(amount.unit, statement) if amount and amount.currency else None
        found = found[::-1] if "|" in text and kind == "money" else found  # a row ends with its amount
        doubt = f"It may be {found[1].value} instead." if found[1:] and kind != "date" else None
        return Picked(found[0].value, statement, found[0].doubt or doubt)
    if part == "code":
        code = _CODE.match(text)
        is_a_day = any(not each.start and each.value[7:] for each in values_in(Column(type="date"), text))
        return Picked(code[1], statement) if code and not is_a_day else None
    if part:
        text = _ADDRESS.split(text)[0]
        return Picked(text, statement) if re.search(r"[^\W\d]{2}", text) and not _is_a_date(text) else None
    return Picked(text, statement)


def _is_a_date(text: str) -> bool:
    return bool(values_in(Column(type="date"), text))


def _letterhead(document: Document) -> Picked | None:
    """A name at the very top, unless it is the addressee's."""
    for place, (name, quote) in enumerate(_names_at_the_top(document)):
        if not any(name in each.value for each in document.labelled if each.label.endswith("to")):
            is_sure = is_company(name) and not place and not quote.start
            return Picked(
                name, Statement(quote), None if is_sure else "It is the name at the top, unlabelled."
            )
    return None


def _names_at_the_top(document: Document) -> Iterator[tuple[str, Quote]]:
    source = Source(**dict(document.passages[0]) | {"n": 0})
    for line in list(re.finditer(".+", source.text))[:LETTERHEAD]:
        name, end = name_at(line[0])
        is_alone = line[0][end:].strip(" .")[:1] in ("", "|", ",") and not any(map(str.isdigit, name[2:]))
        if name and (is_alone or is_company(name)) and plain(name) not in known():
            yield name, Quote(source, line.start(), line.end())
