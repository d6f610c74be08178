"""Cells that have a usual place in an invoice, a report, a paper or a mail."""

from rag.grids.local import forms, reports
from rag.grids.local.document import Document
from rag.grids.local.fields import Field, field_asked
from rag.grids.local.outcomes import filled, not_found
from rag.grids.local.own_facts import named
from rag.grids.local.picking import Picked
from rag.grids.local.stances import by_stance
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.grids.values import values_in
from rag.text.keywords import terms
from rag.tools.summaries.points import Point, points_of
from rag.types import Column

NO_LABEL = "No label says so. Check the document."
NOT_IN_ABSTRACT = "This sentence seems to say it, but is not from the abstract."

_DATA = Point(
    "Data",
    "we evaluate on these datasets and benchmarks; data were collected from participants in a survey",
    [
        "dataset, benchmark, corpus, corpora, survey, cohort, participants, patients, data from, tasks",
        "we , our ",
    ],
    under=["abstract", "dataset, data , setup, participants, sample", "introduction, method, experiment"],
    outside="appendix, related",
)


def usual_cell(document: Document, column: Column) -> Cell | None:
    """None if the column is of no usual kind, or its place is empty."""
    kinds = [document.about.kind or "", "any"]
    kinds += ["report"] * reports.is_a_report(document) + ["email"] * (kinds[0] in ("memo", "letter"))
    kinds = ["bill"] * document.is_a_bill + kinds
    field, doubt = field_asked(document.context.kit.search, kinds, column) or (None, None)
    if column.type == "yes_no":
        cell = _yes_or_no(document, field) if field else None
    elif (not field or doubt) and (own := forms.by_label(document, column, None)):
        cell, doubt = _cell(own), None
    elif field:
        cell = _of_field(document, column, field)
    else:
        cell = _cell(forms.by_a_like_label(document, column, None)) if "bill" in kinds else None
    if cell and cell.value and column.type == "choice":
        said = set(terms(cell.value))
        chosen = [each for each in column.choices if (words := set(terms(each))) and words <= said]
        cell = cell.model_copy(update={"value": chosen[0]}) if len(chosen) == 1 else None
    if cell and cell.value and doubt and not cell.unsure:
        return cell.model_copy(update={"unsure": True, "reason": doubt, "verdict": "unchecked"})
    return cell


def _of_field(document: Document, column: Column, field: Field) -> Cell | None:
    about = document.about
    if field.labels or field.then:
        picked = forms.by_label(document, column, field) or forms.by_a_like_label(document, column, field)
        return _cell(picked or _only_date(document, field)) or not_found(document, (), NO_LABEL)
    if field.role:
        return named(document, about.roles[field.role].split("; ")) if about.roles.get(field.role) else None
    if field.about == "title":
        return named(document, [about.title]) if about.title else None
    if field.about and (end := reports.period_end(document)):
        value = about.period if field.about == "period" else end.value
        return filled(value, [end.statement]) if value else None
    if field.pattern:
        return _cell(reports.repeated_name(document, field))
    if field.count:
        return _cell(reports.whole_count(document, field))
    return _point(document, field.point) if field.point else None


def _only_date(document: Document, field: Field) -> Picked | None:
    """A till prints its date without a label."""
    if "dated" not in field.labels:
        return None
    dates = [
        (x.value, each) for each in document.statements for x in values_in(Column(type="date"), each.text)
    ]
    return Picked(*dates[0], "It is the first date, unlabelled.") if dates else None


def _yes_or_no(document: Document, field: Field) -> Cell:
    row = reports.cash_flow(document, field) if field.row else None
    cell = _cell(row) or by_stance(document, field.claim)
    if field.row and not row and cell.value == "yes":
        reason = "No such payment was found in the cash flows."
        return cell.model_copy(update={"unsure": True, "reason": reason, "verdict": "unchecked"})
    return cell


def _point(document: Document, name: str) -> Cell | None:
    plan = [_DATA] if name == _DATA.name else []  # the others share out the sentences
    found = points_of(document.context, document.record, document.about, document.passages, plan)
    if not (quotes := [quote for point, own in found if point.name == name for quote in own]):
        return None
    quotes.sort(key=lambda each: "%" not in each.text)
    statements, section = list(map(Statement, quotes)), quotes[0].source.section.lower()
    is_sure = "abstract" in section or "limitation" in section
    return filled(statements[0].own, statements, None if is_sure else NOT_IN_ABSTRACT)


def _cell(picked: Picked | None) -> Cell | None:
    return picked and filled(picked.value, [picked.statement], picked.doubt)
