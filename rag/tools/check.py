"""Checks any text against the documents in scope."""

from collections.abc import Callable
from dataclasses import replace

from rag.errors import InvalidInput, Unavailable
from rag.grounding.foreign import PARTLY_CHECKED
from rag.grounding.marks import places_in
from rag.grounding.statements import Statement, split_answer, with_blank_tags
from rag.retrieval.search import check_question
from rag.tools.base import ToolContext
from rag.tools.check_search import EvidenceSearch
from rag.tools.documents import still_being_read
from rag.tools.focus.scope import grounder_for
from rag.tools.staleness import superseded_notice, unsynced_notice
from rag.types import LONGEST_CHECK, Checked, Sentence


def check_text(
    context: ToolContext,
    text: str,
    question: str = "",
    on_sentence: Callable[[Sentence, int, int], None] | None = None,
) -> Checked:
    """`on_sentence` is given each, with how many are done and of how many. It may raise, to stop the work."""
    question = check_question(question) if question.strip() else ""
    _require(context, text)
    statements = statements_in(text)
    search = EvidenceSearch(context)
    grounder, sentences = grounder_for(context, [], question, search), list[Sentence]()
    may_wait = True
    for statement in statements:
        # The text's own marks count some other program's sources.
        sentence = grounder.sentence(replace(statement, marked=()))
        if PARTLY_CHECKED in (sentence.reason or "") and may_wait:  # a command would end before the download
            may_wait = False
            if context.kit.checker.wait_for_other_languages():
                grounder = grounder_for(context, [], question, search)
                sentence = grounder.sentence(replace(statement, marked=()))
        sentence.start, sentence.end = statement.start, statement.end
        if sentence.verdict == "supported":
            search.earlier = list(map(search.source, sentence.citations))
        sentence.citations = sorted(context.evidence.add(search.source(n)).n for n in sentence.citations)
        for evidence in sentence.evidence:
            evidence.n = context.evidence.add(search.source(evidence.n)).n
        sentences.append(sentence)
        if on_sentence:
            on_sentence(sentence, len(sentences), len(statements))
    stale = unsynced_notice(context), superseded_notice(context, context.evidence)
    notice = " ".join(filter(None, [*stale, still_being_read(context.scope), *search.notices]))
    return Checked(sentences=sentences, sources=list(context.evidence), notice=notice or None)


def statements_in(text: str) -> list[Statement]:
    """With their places in the text as it is, marks and all."""
    text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
    place = places_in(text := with_blank_tags(text))
    return [replace(x, start=place[x.start], end=place[x.end - 1] + 1) for x in split_answer(text)[1]]


def check_size(text: str) -> None:
    if not text.strip():
        raise InvalidInput("The text is empty.")
    if len(text) > LONGEST_CHECK:
        raise InvalidInput(
            f"The text has {len(text):,} characters, and the limit is {LONGEST_CHECK:,}. Check it in parts."
        )


def _require(context: ToolContext, text: str) -> None:
    check_size(text)
    if not context.scope:
        raise InvalidInput("There are no documents to check against. Add some, or tick some.")
    if not any(record.passages for record in context.scope):
        why = still_being_read(context.scope) or "None of the documents holds text that could be read."
        raise InvalidInput(f"There is nothing to check against. {why}")
    if not context.kit.checker.wait_until_ready():
        raise Unavailable("The checker is off. To check a text, unset CHECK_MODEL or name a model in it.")
