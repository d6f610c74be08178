"""Decides whether a question is for the tables. A search gives some rows, so it must never get a total."""

from collections.abc import Sequence, Set
from dataclasses import replace

from rag.reading.tables.model import tables_in
from rag.retrieval.search import DEFAULT_SIZE
from rag.tools.base import ToolContext
from rag.tools.tables import phrases, words
from rag.tools.tables.cache import is_large, is_sheet, sheets_in
from rag.tools.tables.planning import is_look_up, names_a_total
from rag.tools.tables.query import KNOWN, SheetMatch, TableQuestion, match_tables
from rag.tools.tables.tagging import tag
from rag.types import Message, Passage, Turn
from storage.records import by_id, readable

MOST_FOLLOW_UPS = 8
MOST_LOOKED_UP = 12  # words of a question, in a large sheet
ANSWERED = 3.0  # the cross-encoder's logit for a passage that states the answer


def table_question(
    context: ToolContext, text: str, history: Sequence[Turn], is_chosen: bool = False
) -> TableQuestion | None:
    """None if it is better searched for, unless the user has chosen the tables."""
    thread = _thread(context, text, history)
    matched = _matched(context, thread, is_chosen)
    if (
        is_chosen
        or not history
        or phrases.follow_up(text) is None
        or (thread[1:] and matched and matched.is_planned)
    ):
        return matched
    if thread[1:] and phrases.points_at_rows(text):
        return matched
    # It may only seem to follow on. But "And the total?" alone would be that of all the rows.
    alone = _matched(context, [text], is_chosen) if thread[1:] else matched
    if not (alone and (best := alone.candidates[0]).tagged(*KNOWN)):
        return matched if thread[1:] else None
    says_which = best.plan and (best.plan.request.filters or best.plan.request.groups)
    return alone if not matched or (says_which and _computes(context, [text])) else matched


def _thread(context: ToolContext, text: str, history: Sequence[Turn]) -> list[str]:
    """The last question that stood alone, and what each follow-up since has changed."""
    sheets = by_id(sheets_in(context.scope)).keys()
    question, changes = text, list[str]()
    for turn in reversed(history[-2 * MOST_FOLLOW_UPS :]):
        change, answer = phrases.follow_up(question), turn.answer if isinstance(turn, Message) else None
        is_from_texts = answer and sheets.isdisjoint(each.document_id for each in answer.sources)
        if change is None or (answer and answer.route not in ("table", "rework") and is_from_texts):
            break
        if turn.role == "user":
            question, changes = turn.content, [change, *changes]
    return [question, *changes]


def _computes(context: ToolContext, thread: Sequence[str]) -> bool:
    return any(context.kit.intents.of(each).kind == "compute" for each in thread) or any(
        map(phrases.asks_to_compute, thread)
    )


def _matched(context: ToolContext, thread: Sequence[str], is_chosen: bool) -> TableQuestion | None:
    if is_chosen:
        return match_tables(context, thread)
    sheets, computes = len(sheets_in(context.scope)), _computes(context, thread)
    if not (computes or (sheets and phrases.may_be_a_query(" ".join(thread)))):
        return None
    among_texts = len(readable(context.scope)) > sheets
    # A large sheet takes long to load, so its headers and first rows decide whether it is needed.
    matched = match_tables(context, thread, among_texts, computes, whole=set())
    chosen = _chosen(context, thread, matched, among_texts, computes)
    whole = {x.record.id for x in matched.candidates if is_large(x.record) and _is_needed(context, x, chosen)}
    if whole:
        matched = _complete(match_tables(context, thread, among_texts, computes, whole), whole)
        return _chosen(context, thread, matched, among_texts, computes)
    return _complete(chosen, whole) if chosen else None


def _complete(question: TableQuestion, whole: Set[str]) -> TableQuestion:
    """Without the sheets of which it has only the first rows."""
    kept = [each for each in question.candidates if each.record.id in whole or not is_large(each.record)]
    return replace(question, candidates=kept)


def _is_needed(context: ToolContext, match: SheetMatch, chosen: TableQuestion | None) -> bool:
    """`match` is of a large sheet's first rows. A name in the question may only come further down."""
    known, unknown = match.tagged(*KNOWN), match.unknown
    if chosen:
        best = chosen.candidates[0]
        if match.fit == best.fit or (known and context.model and not best.plan):  # a model may join them
            return True
    further = sum(bool(context.kit.search.by_word([match.record], x, 1)) for x in unknown[:MOST_LOOKED_UP])
    if further or match.tagged("value"):
        return known + further >= len(unknown) - further
    return bool(known) and not unknown and not chosen


def _chosen(
    context: ToolContext, thread: Sequence[str], matched: TableQuestion, among_texts: bool, computes: bool
) -> TableQuestion | None:
    if not matched.candidates:
        return None
    # Of the tables that the words plainly name, if there are any.
    named = [each for each in matched.candidates if each.is_the_subject or not among_texts]
    best = (named or matched.candidates)[0]
    question = " ".join(thread)
    if named and best.plan:
        is_stated = names_a_total(question, best.sheet)
        return None if is_stated else replace(matched, candidates=named)
    if not computes or is_look_up(question, best.sheet, best.record.name) or _strays(thread, best):
        return None
    is_sure = any(context.kit.intents.of(each).kind == "compute" for each in thread)
    if best.sheet.has_prose and not (best.is_the_subject or (is_sure and context.model)):
        return None  # the answer to "How many days of leave do I get?" may be written in a cell
    if not (is_sure or best.tagged("column", "rows") or phrases.asks_for_a_figure(question)):
        return None
    if not (named or _is_in_rows(context, question, best, is_sure)):
        return None
    return replace(matched, candidates=[best, *(each for each in matched.candidates if each is not best)])


def _strays(thread: Sequence[str], best: SheetMatch) -> bool:
    """As "And who signed the lease?" does, after a total."""
    tags = tag(thread[-1], best.sheet, best.record.name) if thread[1:] else []
    is_known = any(each.kind in (*KNOWN, "period", "number", "not") for each in tags)
    unknown = sum(each.kind == "unknown" for each in tags)
    return unknown > 1 and not is_known and not phrases.asks_to_compute(thread[-1])


def _is_in_rows(context: ToolContext, question: str, best: SheetMatch, is_sure: bool) -> bool:
    """For loose words among texts, by what a search would find."""
    known, unknown = best.tagged(*KNOWN), len(best.unknown)
    if is_sure and known and not unknown:
        return True
    # A year in the file's name, or "month", says nothing of what the rows are about.
    known -= sum(x.kind == "unit" or (x.kind == "name" and x.text.isdigit()) for x in best.tags)
    if not is_sure and known <= unknown:
        return False
    found = context.kit.search.within(context.scope, question, DEFAULT_SIZE)
    if any(_has_the_words(each, best) for each in found.passages[:2]):
        return False
    if is_sure and known >= max(1, unknown):
        return True
    in_it = [each.document_id == best.record.id for each in found.passages]
    if any(in_it[:1]):
        return is_sheet(best.record) or is_sure
    if not is_sure or (found.best_logit or 0) >= ANSWERED:
        return False
    # A model can say that the tables do not hold it, and the texts are then searched.
    return bool(context.model) or (any(in_it) and bool(known or not unknown))


def _has_the_words(passage: Passage, best: SheetMatch) -> bool:
    """Whether another document's table is headed by words that this sheet lacks."""
    names = {word for table in tables_in(passage.text) for word in words.name_words(" ".join(table.columns))}
    return passage.document_id != best.record.id and not names.isdisjoint(map(words.singular, best.unknown))


def names_a_cell(context: ToolContext, text: str, history: Sequence[Turn]) -> bool:
    """Whether it computes over rows with a name in them, which may also be that of a mail's sender."""
    question = table_question(context, text, history) if sheets_in(context.scope) else None
    if question is None or not (question.is_planned or context.kit.intents.of(text).kind == "compute"):
        return False
    return is_sheet(question.candidates[0].record) and question.candidates[0].tagged("value") > 0
