"""Answers about a collection as a whole: which documents there are, and which of them have certain words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.chat import requests
from rag.grounding.citations import Grounded
from rag.library.documents import public_status, to_passage
from rag.retrieval.intents import Intent, weights
from rag.text.keywords import has_phrase
from rag.text.markdown import escape
from rag.text.wording import count, page_word
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.documents import list_documents
from rag.tools.focus.entries import Entries
from rag.tools.focus.profiles import KIND_OF, LEGAL_FORMS, SPECIFIC, folded, kind_noun, written_words
from rag.tools.quotes import NOTICE, Quote, as_answer, quotes_in
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.records import by_id, readable, with_ids

MOST_LISTED = 200  # documents, in an answer
MOST_QUOTED = 20
MOST_MATCHES = 20_000  # passages with one word
SEVERAL = 3  # documents among the passages found; with fewer, the question is rather about one of them

THE_REST = "The library's list, and `rag docs`, have them all."
BY_WORDS = "This goes by the words, with any ending. Other ways to say the same are not counted."
TOO_COMMON = "These words are too common to count them all. Tick fewer documents for the exact number."
PARTIAL = (
    "This is not a complete answer: it rests on passages from {} of {}, and a ranking, count or list "
    "needs them all. Put the question to each document in a grid, or tick fewer documents."
)


@dataclass(frozen=True)
class Chosen:
    records: Sequence[DocumentRecord]
    noun: str = "document"
    names: Sequence[str] = ()
    unused: Sequence[str] = ()  # words of the request by which no document goes
    unknown: int = 0  # documents that were left out, and may be of the kind all the same

    @property
    def called(self) -> str:
        named = f" with “{' '.join(self.names)}” in the file name, folder, title or parties"
        return count(len(self.records), self.noun) + named * bool(self.names)

    @property
    def left_out(self) -> str:
        return f" Left out {count(self.unknown, 'document')} of unknown kind." * bool(self.unknown)


def choose(context: ToolContext, request: str) -> Chosen:
    """The documents of the kind and the names that a request gives."""
    entries, asking = Entries(context.scope), set(weights()["asking_words"])
    ids, noun, names, unused, unknown = entries.all, "document", list[str](), list[str](), 0
    if ending := requests.file_type(request):
        ids = frozenset(each.id for each in list_documents(context, file_type=ending))
        noun = f"{ending.upper()} file"
    for written in written_words(request):
        word = folded(written)
        said = kind_noun(word) or ("note" if word in ("note", "notes") else "")
        if word in asking or word in LEGAL_FORMS or (said and (said == ending or KIND_OF.get(said) == "")):
            continue
        if not said:
            fitting = entries.having("labels", [word], ids)
        elif said in SPECIFIC or said not in KIND_OF:
            fitting = entries.having("labels", [said, f"{said}s", word], ids)
        else:
            fitting = entries.having("kinds", [KIND_OF[said]], ids)
        if not fitting:
            unused.append(written)
        elif said and noun == "document":
            is_by_format = KIND_OF.get(said) in ("email", "spreadsheet")
            unknown = 0 if is_by_format else len(entries.having("kinds", [""], ids) - fitting)
            ids, noun = fitting, _UNCOUNTABLE.get(said, said)
        else:
            ids, names = fitting, [*names, written]
    records = context.scope if ids is entries.all else with_ids(context.scope, ids)
    return Chosen(records, noun, names, unused, unknown)


# Nouns that an "s" does not make plural, or that mean a part of a document.
_UNCOUNTABLE = {
    "slide": "slide deck",
    "sheet": "spreadsheet",
    "thread": "mail",
    "correspondence": "mail",
    **{each: f"{each} document" for each in ("minutes", "study", "policy", "tenancy", "thesis")},
}


def whole_collection(context: ToolContext) -> ToolContext:
    """All of it, ticked or not."""
    return context.kit.context(context.user, context.collection)


def listed(context: ToolContext, chosen: Chosen) -> ToolResult:
    records, noun = chosen.records, chosen.noun
    place = f"“{context.kit.library.collection_name(context.collection)}”"
    if not records:
        return reply(escape(f"There are no {noun}s in {place}."))
    ticked, has = by_id(context.ticked or context.scope), f"{place} has {chosen.called}"
    lines = [_line(record, record.id in ticked) for record in records[:MOST_LISTED]]
    head, coverage = f"{has}:", f"Listed every {'such ' * bool(chosen.names)}{noun} in the collection."
    if len(records) > MOST_LISTED:
        head = f"{has}. These are the first {MOST_LISTED}, by name:"
        coverage = f"Listed {MOST_LISTED} of {count(len(records), noun)}. {THE_REST}"
    unused = " ".join(chosen.unused)
    return replace(
        reply("\n".join([escape(head), "", *lines])),
        coverage=coverage + chosen.left_out,
        notices=[f"The list is not narrowed by “{unused}”: none of these goes by that."] * bool(unused),
    )


def _line(record: DocumentRecord, is_searched: bool) -> str:
    remarks = [count(record.pages, page_word(record.name))] if record.pages else []
    status = public_status(record)
    if status in ("queued", "reading"):
        remarks.append("still being read")
    if not is_searched:
        remarks.append("not ticked")
    if status == "failed":
        kept = " The earlier version is searched." if record.passages else ""
        remarks.append(f"**failed**: {escape(' '.join((record.error or '').split()))}{kept}")
    return f"- {escape(record.name)}" + (f" — {', '.join(remarks)}" if remarks else "")


def for_a_list(context: ToolContext, request: str, intent: Intent) -> Chosen:
    """It is sure to be a request for a list, so only unused names and kinds are worth a notice."""
    everything = whole_collection(context)
    if intent.kind != "catalog" and intent.survey != "inventory":
        return Chosen(everything.scope)
    if intent.language != "en":
        return choose(everything, requests.file_type(request))
    nouns = [x for x in written_words(request) if kind_noun(folded(x)) or folded(x) == "notes"]
    chosen = choose(everything, request if intent.survey == "inventory" else " ".join(nouns))
    names = [x for x in written_words(request)[1:] if x[1:] and x.istitle() and x not in chosen.names]
    unused = [x for x in chosen.unused if x in nouns or x in names]
    return replace(chosen, unused=unused)


def is_one_phrase(sought: str) -> bool:
    return bool(sought) and not re.search(r", | (?:and|or|but) ", sought)


@dataclass(frozen=True)
class Mentions:
    sought: str
    among: Chosen
    passages: Sequence[Passage]  # one for each of the first documents
    total: int
    is_complete: bool


def find_mentions(context: ToolContext, among: Chosen, sought: str) -> Mentions:
    among = replace(among, records=readable(among.records))
    first, is_complete = context.kit.search.with_phrase(among.records, sought, MOST_MATCHES)
    having = [record for record in among.records if record.served_id in first]
    passages = [to_passage(first[record.served_id], record) for record in having[:MOST_QUOTED]]
    return Mentions(sought, among, passages, len(having), is_complete)


def mentioned(context: ToolContext, found: Mentions) -> ToolResult:
    """The count, and a quote from each of the first documents."""
    sources, quotes = [context.evidence.add(each) for each in found.passages], []
    for source in sources:
        fitting = (each for each in quotes_in(source) if has_phrase(each.raw, found.sought))
        quotes.append(next(fitting, Quote(source, 0, len(source.text))))
    number = f"{found.total:,}" if found.is_complete else f"at least {found.total:,}"
    lead = f"“{found.sought}” is in {number if found.total else 'none'} of {found.among.called}."
    lead += f" These are the first {len(quotes)}, by name:" * (found.total > len(quotes))
    lead, quoted = f"{escape(lead)}\n\n", as_answer(quotes, context.verify)
    return ToolResult(
        sources,
        _moved(quoted, (lead + quoted.text).rstrip(), len(lead)),
        "answered" if found.total else "not_found",
        f"Looked up the words in {found.among.called}.{found.among.left_out}",
        [BY_WORDS, *[TOO_COMMON] * (not found.is_complete), *[NOTICE] * bool(quotes)],
        nearest=[],
    )


def as_partial(context: ToolContext, result: ToolResult) -> ToolResult:
    """For a search's answer to a question that needs every document: it must not look complete."""
    read, total = len({each.document_id for each in result.sources}), len(readable(context.scope))
    if not SEVERAL <= read < total:
        return result
    answer, headline = result.answer, f"**{escape(result.value or '')}**\n\n"
    if answer.text.startswith(headline):
        answer = _moved(answer, answer.text.removeprefix(headline), -len(headline))
    warning = PARTIAL.format(read, count(total, "document"))
    return replace(result, answer=answer, value=None, notices=[warning, *result.notices])


def _moved(answer: Grounded, text: str, by: int) -> Grounded:
    places = ({"start": each.start + by, "end": each.end + by} for each in answer.sentences)
    return Grounded(text, [x.model_copy(update=at) for x, at in zip(answer.sentences, places, strict=True)])
