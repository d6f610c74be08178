"""The last answer in another form, with its citations: shorter, in German, as a table."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

from rag.chat.asking import Asking, Steps, saying, telling
from rag.chat.draft import Draft
from rag.chat.generation import generate
from rag.chat.prompts import rework_prompt
from rag.grounding.citations import NOT_ASKED, Grounded
from rag.models.providers.base import ChatModel
from rag.retrieval.search import DEFAULT_SIZE, Search
from rag.text.markdown import escape
from rag.types import Answer, Message, Route, Sentence, Source, Table

NOTHING_TO_REWORK = "I can only rework an answer that was drawn from the documents. Ask a question first."
NEEDS_A_MODEL = "That takes a language model. Without one I can make the answer shorter, a list or a table."

_LANGUAGES = (
    "english|german|french|spanish|italian|portuguese|dutch|swedish|danish|norwegian|finnish|polish|czech|"
    "greek|turkish|russian|ukrainian|arabic|hebrew|hindi|chinese|mandarin|japanese|korean|vietnamese|"
    "indonesian|deutsch|englisch|español|inglés|français|anglais|italiano"
)
_FORMS = {
    "shorter": r"short(?:er|en)?|brief(?:er|ly)?|more (?:concise(?:ly)?|briefly)|too long|kürzer|más corto"
    r"|plus court|(?:in|as) (?:one|a single|1) (?:sentence|line)",
    "table": r"(?:(?:in|into|as|als) )?(?:a )?(?:table|tabelle)(?: form(?:at)?)?",
    "list": r"(?:(?:in|into|as|als) )?(?:a )?(?:(?:bullet(?:ed)? |numbered )?liste?|bullets|bullet points)",
    "other": rf"(?:in|into|to|auf|en) (?:{_LANGUAGES})|simpler|simplify|more (?:simply|formal(?:ly)?)|longer"
    r"|rephrase|reword|in (?:plain|simple|simpler) (?:english|words|terms|language)|as an e-?mail"
    r"|(?:in|into|as) (?:(?:under|at most|about|just) )?(?:a few|an?|one|two|three|four|five|six|ten|\d+) "
    r"(?:(?:short|brief) )?(?:sentence|word|line|paragraph|bullet point|bullet|point|step)s?",
}
_FILLER = (
    r"(?:please|bitte|now|and|ok(?:ay)?|can you|could you|make|put|say|turn|give|show|write|rewrite|explain"
    r"|translate|format|restate|answer|me|it|that|this|the (?:last )?answer|again|a bit|much|even)"
)
_REQUEST = re.compile(
    rf"(?:{_FILLER}[ ,]+)*(?:{'|'.join(f'(?P<{name}>{form})' for name, form in _FORMS.items())})"
    rf"(?:[ ,]+{_FILLER})*[ .!?]*",
    re.IGNORECASE,
)


class Reworking:
    route: Route = "rework"

    def __init__(self, search: Search) -> None:
        self._search = search

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        request = _REQUEST.fullmatch(asking.text)
        if not (insist or (request and asking.history)):
            return None
        last, draft = self._last_answer(asking), asking.draft
        if last is None:
            return saying(draft, NOTHING_TO_REWORK, "not_found")
        draft.cite_from(last.sources)
        draft.coverage = "Reworked the last answer, from its sources."
        if asking.model:
            return _rewritten(asking.model, asking, last)
        if request is None or request.lastgroup == "other" or last.route == "compare" or not last.sentences:
            return saying(draft, NEEDS_A_MODEL, "not_found")
        return telling(draft, _rearranged(last, request.lastgroup or "", draft))

    def _last_answer(self, asking: Asking) -> Answer | None:
        if not asking.history or asking.history[-1].role != "assistant":
            return None
        stored = [turn.answer for turn in asking.history if isinstance(turn, Message) and turn.answer]
        # Past thanks, and requests of this kind that came to nothing.
        stored = [
            x for x in stored if x.route != "chat" and (x.route, x.outcome) != (self.route, "not_found")
        ]
        if stored:
            return stored[-1] if stored[-1].sentences and stored[-1].outcome != "not_found" else None
        # A caller's own history has no sources, so they are found again.
        asked = [t.content for t in asking.history if t.role == "user" and not _REQUEST.fullmatch(t.content)]
        found = self._search.within(asking.scope, asked[-1], DEFAULT_SIZE).passages if asked else []
        draft = Draft("", "", None, asking.draft.checker, text=asking.history[-1].content)
        draft.cite_from([Source(**dict(passage), n=n) for n, passage in enumerate(found, start=1)])
        draft.grounded = draft.grounder.ground(draft.text, None if asking.draft.verify else NOT_ASKED)
        return draft.answer()


async def _rewritten(model: ChatModel, asking: Asking, last: Answer) -> Steps:
    draft = asking.draft
    fit = partial(rework_prompt, asking.text, last.answer, last.sources)
    async with aclosing(generate(model, fit, draft)) as steps:
        async for event in steps:
            yield event
    answer = await asyncio.to_thread(draft.answer)
    is_uncheckable = all(each.verdict in ("unchecked", "no_claim") for each in answer.sentences)
    if answer.outcome == "answered" and answer.sentences and is_uncheckable and not answer.sources:
        draft.cite_from(last.sources)
        draft.grounded = _with_citations_of(last, answer)


def _with_citations_of(last: Answer, translated: Answer) -> Grounded:
    """A translation cannot be matched to its sources by its words, and a model may leave the marks out."""
    citations = [each.citations for each in last.sentences]
    if len(citations) != len(translated.sentences):
        citations = [[] for _ in translated.sentences[1:]] + [[source.n for source in last.sources]]
    text, position, sentences = "", 0, []
    for sentence, numbers in zip(translated.sentences, citations, strict=True):
        start = len(text) + sentence.start - position
        text += translated.answer[position : sentence.end] + _marks(numbers)
        sentences.append(sentence.model_copy(update={"citations": numbers, "start": start, "end": len(text)}))
        position = sentence.end
    return Grounded(text + translated.answer[position:], sentences)


def _rearranged(last: Answer, form: str, draft: Draft) -> Grounded:
    stated = [each for each in last.sentences if each.verdict != "no_claim"] or last.sentences
    places = {source.n: source.place for source in last.sources}
    if form == "shorter":
        stated = stated[: max(1, len(stated) // 2)]
        if len(last.sentences) == 1:
            draft.notices.append("It was one statement already.")
    rows = [[each.text, "; ".join(places[n] for n in each.citations)] for each in stated]
    if form == "table":
        draft.table = Table(columns=["Statement", "Source"], rows=rows)
    text = "| Statement | Source |\n| --- | --- |\n" if form == "table" else ""
    sentences: list[Sentence] = []
    for sentence, (_, place) in zip(stated, rows, strict=True):
        text += {"table": "| ", "list": "- "}.get(form, "")
        start = len(text)
        text += escape(sentence.text) + _marks(sentence.citations)
        sentences.append(sentence.model_copy(update={"start": start, "end": len(text)}))
        text += {"table": f" | {escape(place)} |\n", "list": "\n"}.get(form, "\n\n")
    return Grounded(text.rstrip(), sentences)


def _marks(numbers: Sequence[int]) -> str:
    return " " + "".join(f"[{n}]" for n in numbers) if numbers else ""
