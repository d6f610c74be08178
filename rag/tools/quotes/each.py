"""A question about each of several documents: a table with a row for every one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rag.grounding.citations import Grounded
from rag.text.keywords import terms
from rag.text.markdown import escape, unescape
from rag.text.wording import count
from rag.tools.base import ToolContext, ToolResult
from rag.tools.focus import kinds_of
from rag.tools.focus.contracts import may_be_a_contract
from rag.tools.focus.profiles import KIND_OF, kind_noun
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.clauses import is_a_tail, topics_in
from rag.tools.quotes.finding import Finding, asks_for_parties, finding_in
from rag.tools.quotes.layout import NOTICE, as_answer
from rag.types import Table, Trace
from storage.documents import DocumentRecord

MOST_DOCUMENTS = 50
ROOM, LEAST_ROOM = 2600, 240  # characters: for all the quotes of a table, and for one

SILENT = Grounded("Not found", [])
MEANING = f"“{SILENT.text}” means that nothing on the point was found there. Unusual wording can be missed."

# The words that stand for the documents: "which of the leases", "any contracts", "for each of the eight".
_WHICH = re.compile(
    r"\b(?:(?:in|for|of|under|do|does|are|is|have|has) )?"
    r"(?P<word>which|what|any|how many|each|every|all|both)"
    r"(?: one)?(?: of)?(?: (?:the|these|those|my|our))?"
    r"(?: (?:two|three|four|five|six|seven|eight|nine|ten|\d{1,2}))?"
    r"(?: (?P<noun>[\w-]{1,30}))?",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r" of (?:them|these|those)\b", re.IGNORECASE)
_SECOND_PART = re.compile(r",? and (?=(?:\w{2,5} )?(?:what|which|who|whom|when|where|how)\b)", re.IGNORECASE)
_MENTIONS = re.compile(r"^(?:mentions?|(?:talks?|says? \w{1,9}) about|discuss(?:es)?|refers? to|contains?) ")
_NAME = re.compile(r"(?<=[^.?!] )[A-Z][\w&-]{1,40}")


def for_each_document(asked: Asked) -> ToolResult | None:
    """None unless it is plainly about the documents: "Which countries…?" is about their contents."""
    context, intent = asked.context, asked.context.kit.intents.of(asked.question)
    is_across = intent.kind in ("across", "compare")
    rest, kind = _without_documents(asked.question, is_across)
    points = list(intent.points) or [rest]
    if kind is None:
        if not (is_across and all(topics_in(each) or asks_for_parties(each) for each in points)):
            return None
        kind = "contract"
    documents = _of_kind(context, kind)
    if len(documents) < 2 or not terms(rest):
        return None
    notices = []
    if len(documents) > MOST_DOCUMENTS:
        found = context.kit.search.by_word(documents, rest, 4 * MOST_DOCUMENTS)
        likely = list(dict.fromkeys(each.document_id for each in found))[:MOST_DOCUMENTS]
        notices = [
            f"Only the {len(likely)} likeliest of {len(documents):,} documents were read. Tick others."
        ]
        documents = [each for each in documents if each.id in likely]
    if intent.points:
        result = tabulate(context, documents, points)
    else:
        names = _NAME.findall(rest)
        own = {word for each in documents for word in terms(" ".join(context.kit.library.about(each).names))}
        topics = topics_in(rest)
        names = [each for each in names if not (topics and own.issuperset(terms(each)))]
        names = [each for each in names if not topics_in(each)]
        result = tabulate(context, documents, topics if topics[1:] else points, names, is_a_choice=True)
    return replace(result, notices=[*notices, *result.notices])


def tabulate(
    context: ToolContext,
    documents: Sequence[DocumentRecord],
    points: Sequence[str],
    naming: Sequence[str] = (),
    is_a_choice: bool = False,
) -> ToolResult:
    """A column for each point. `is_a_choice`: it asks which documents do something, so those come first."""
    rows = [(each, [finding_in(context, each, point, naming) for point in points]) for each in documents]
    if is_a_choice:
        rows.sort(key=lambda row: not any(each.quote for each in row[1]))
    findings = [each for _, own in rows for each in own]
    is_brief = len(points) > 1 and len(documents) > 3
    room = _room([len(each.quote.text) for each in findings if each.quote and not (is_brief and each.value)])
    result = empty_table(["What it says"] if is_a_choice and not points[1:] else points)
    for record, own in rows:
        cells = [as_cell(context, each, room, is_brief) for each in own]
        result = with_row(result, record.name, cells)
    read, total = (sum(max(each.read for each in own) for _, own in rows), sum(e.passages for e in documents))
    several = count(len(documents), "document")
    is_whole = all(each.read >= each.passages for each in findings)
    return replace(
        result,
        sources=list(context.evidence),
        outcome="answered" if any(each.quote for each in findings) else "not_found",
        coverage=f"Went through all of {several}."
        if is_whole
        else f"Searched each of {several} separately, and read {read:,} of {count(total, 'passage')}.",
        notices=[NOTICE] if all(each.quote for each in findings) else [NOTICE, MEANING],
        nearest=[],
        trace=Trace(queries=list(points)),
    )


def as_cell(context: ToolContext, finding: Finding, room: int = ROOM, is_brief: bool = False) -> Grounded:
    """The value and then its quote, or with `is_brief` the value alone, whose mark leads to the quote."""
    if finding.quote is None:
        return SILENT
    quote, value = replace(finding.quote, source=context.evidence.add(finding.quote.source)), finding.value
    if value and (is_brief or value == quote.text):
        return as_answer([replace(quote, said=value)], context.verify, named=False)
    if len(quote.text) > room or is_a_tail(quote):
        quote = replace(quote, said=_excerpt(quote.text, value or "", room, is_a_tail(quote)))
    answer = as_answer([quote], context.verify, named=False)
    return _joined(Grounded(f"**{escape(value)}**: " if value else "", []), answer)


def empty_table(points: Sequence[str]) -> ToolResult:
    columns = ["Document", *(point[0].upper() + point[1:] for point in points)]
    head = f"| {' | '.join(map(escape, columns))} |\n{'| --- ' * len(columns)}|"
    return ToolResult(answer=Grounded(head, []), table=Table(columns=columns, rows=[]))


def with_row(result: ToolResult, name: str, cells: Sequence[Grounded]) -> ToolResult:
    answer = _joined(result.answer, Grounded(f"\n| {escape(name)} |", []))
    for cell in cells:
        line = Grounded(cell.text.replace("\n", " ") + " |", cell.sentences)
        answer = _joined(Grounded(f"{answer.text} ", answer.sentences), line)
    row = [name, *(" ".join(unescape(cell.text.replace("**", "")).split()) for cell in cells)]
    table = result.table and Table(columns=result.table.columns, rows=[*result.table.rows, row])
    return replace(result, answer=answer, table=table)


def _joined(first: Grounded, second: Grounded) -> Grounded:
    shift = len(first.text)
    moved = [
        each.model_copy(update={"start": each.start + shift, "end": each.end + shift})
        for each in second.sentences
    ]
    return Grounded(first.text + second.text, [*first.sentences, *moved])


def _excerpt(text: str, value: str, room: int, is_cut: bool) -> str:
    """From its start, unless the value would then be left out."""
    end = max(room, text.find(value) + len(value))
    end = len(text) if (space := text.find(" ", end)) < 0 else space
    start = text.find(" ", end - room) + 1 if end > room * 1.2 else 0
    return ("… " if start or is_cut else "") + text[start:end] + (" …" if end < len(text) else "")


def _of_kind(context: ToolContext, kind: str) -> list[DocumentRecord]:
    """A contract or a report may not have been recognised, so those of no known kind come along."""
    kinds = [(each, kinds_of(context, each)) for each in context.scope if each.passages]
    if kind and not any(kind in own for _, own in kinds):
        return []
    takes_unknown = kind not in ("email", "slides", "spreadsheet")
    if kind == "contract":
        kinds = [
            (x, own) for x, own in kinds if own or may_be_a_contract(context.kit.library, context.user, x)
        ]
    return [each for each, own in kinds if not kind or kind in own or (takes_unknown and not own)]


def _without_documents(question: str, is_across: bool) -> tuple[str, str | None]:
    """What is asked of each, and the kind of document that is meant: empty for any, None if it names none."""
    for found in _WHICH.finditer(question):
        word = (found["noun"] or "").lower()
        noun, pronoun = kind_noun(word), _PRONOUN.search(found[0])
        if word == "company" and found["word"].lower() in ("each", "every"):
            noun = word = "report"
        if noun and (is_across or noun != word or found["word"].lower() in ("each", "every")):
            end = found.end()
        elif pronoun and is_across:
            noun, end = None, found.start() + pronoun.end()
        else:
            continue
        rest = _MENTIONS.sub("", f"{question[: found.start()]} {question[end:]}".strip(" ,?."))
        # A reader expects the question word first: "renew, and for how long" becomes "for how long renew".
        rest = " ".join(reversed(_SECOND_PART.split(rest, maxsplit=1)))
        return rest, KIND_OF[noun] if noun else "contract" if topics_in(rest) else ""
    return question, None


def _room(lengths: Sequence[int]) -> int:
    """For one quote. What the short ones leave goes to the long."""
    rooms = range(ROOM, LEAST_ROOM, -20)
    return next((room for room in rooms if sum(min(each, room) for each in lengths) <= ROOM), LEAST_ROOM)
