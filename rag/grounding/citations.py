"""Gives each statement of an answer its verdict and its true citations."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from rag.grounding.attribution import FAILED, Attribution
from rag.grounding.checker import Checker
from rag.grounding.evidence import Judgement
from rag.grounding.findings import Context
from rag.grounding.hearsay import HEARSAY
from rag.grounding.pictures import pictures_behind
from rag.grounding.short_answers import Leaning
from rag.grounding.sources import Finder, SourceTexts
from rag.grounding.statements import Statement, split_answer
from rag.grounding.subjects import Documents
from rag.grounding.tally import FROM_PICTURE
from rag.grounding.with_results import with_results
from rag.types import Sentence, Source

# Shares of a statement's words that a passage must hold:
KEEPS_MARK = 0.5  # to keep the model's mark, though the evidence is in another
EARNS_MARK = 0.6  # to be given one, when the statement could not be checked

DOUBTED = (*FAILED, "unchecked")

NOT_ASKED = "No check was asked for."
UNFINISHED = "The answer ended before this could be checked."


@dataclass(frozen=True)
class Grounded:
    text: str  # with a plain [n] after each statement that has a source
    sentences: list[Sentence]


class Grounder:
    """For one answer. It remembers its judgements, so grounding a longer draft checks only what is new."""

    def __init__(
        self,
        checker: Checker,
        sources: Sequence[Source],
        question: str = "",
        documents: Documents | None = None,
        find: Finder | None = None,
    ) -> None:
        """Without `documents`, any source may bear out any claim. `find` searches for each claim's own."""
        self._checker = checker
        self._texts = SourceTexts(sources, find)
        self.highest = max((source.n for source in sources), default=0)
        self._question = question
        self._documents = documents
        self._judged: dict[object, tuple[Judgement, tuple[str, ...]]] = {}  # each with what came after
        self._nearest: dict[tuple[str, tuple[int, ...], str], Judgement] = {}
        self._checking = threading.Lock()  # two threads may want the same statement, and one check will do

    def with_sources(self, sources: Sequence[Source], keep: bool) -> "Grounder":
        """With `keep`, they must begin with its own, and what it has judged stands."""
        other = Grounder(self._checker, sources, self._question, self._documents)
        other._judged = dict(self._judged) if keep else {}
        return other

    def ground(self, answer: str, unchecked: str | None = None) -> Grounded:
        """With `unchecked`, no model runs: a statement not judged before is `unchecked`, for that reason."""
        return self.mend(*split_answer(answer, self.highest), unchecked)

    def mend(self, text: str, statements: Sequence[Statement], unchecked: str | None = None) -> Grounded:
        """Takes what `split_answer` gives, or an opening part of it."""
        written, position, sentences = "", 0, []
        for statement in statements:
            sentence = self.sentence(statement, unchecked)
            written += text[position : statement.start]
            sentence.start = len(written)
            written += text[statement.start : statement.end]
            written += "".join(f"[{n}]" if later else f" [{n}]" for later, n in enumerate(sentence.citations))
            sentence.end, position = len(written), statement.end
            sentences.append(sentence)
        return Grounded((written + text[position:]).rstrip(), sentences)

    def sentence(self, statement: Statement, unchecked: str | None = None) -> Sentence:
        cited = self._texts.places_of(statement.marked)
        judgement = self._judge(statement, cited, unchecked)
        if seen := pictures_behind(self._texts.sources, cited, judgement):
            marks = sorted({self._texts.sources[at].n for at in (*cited, *seen)})
            return Sentence(text=statement.text, citations=marks, from_picture=True, reason=FROM_PICTURE)
        return Sentence(
            text=statement.text,
            citations=sorted(self._texts.sources[at].n for at in self._to_cite(statement, judgement, cited)),
            verdict=judgement.verdict,
            score=None if judgement.score is None else round(judgement.score, 3),
            reason=judgement.reason,
            evidence=self._texts.evidence(judgement),
            working=list(judgement.working),
        )

    def _to_cite(self, statement: Statement, judgement: Judgement, cited: Sequence[int]) -> set[int]:
        """What is not confirmed keeps the model's marks, so that the user can look."""
        # Support may lie in a source's heading alone, which is no part of its text.
        holders = {span.passage for span in judgement.evidence}
        match judgement.verdict:
            case "supported" if holders <= set(cited):
                documents = {self._texts.sources[at].document_id for at in holders}
                beside = (at for at in cited if self._texts.sources[at].document_id in documents)
                return holders | {x for x in beside if self._texts.overlap(statement.claim, x) >= KEEPS_MARK}
            case "supported":
                return holders
            case "unsupported" if judgement.reason == HEARSAY:
                return holders
            case "contradicted" if cited:  # a mark that the model never gave would make it look sourced
                return holders | set(cited)
            case "unchecked" if not cited and judgement.overlap >= EARNS_MARK:
                return holders
            case "no_claim":
                return set()
        return set(cited)

    def _judge(self, statement: Statement, cited: tuple[int, ...], unchecked: str | None) -> Judgement:
        claim = statement.claim
        key = claim, cited, statement.before
        if unchecked:
            if key in self._judged:
                return self._judged[key][0]
            if (quick := (claim, cited, unchecked)) not in self._nearest:
                self._nearest[quick] = self._as_unchecked(*quick)
            return self._nearest[quick]
        with self._checking:
            known, after = self._judged.get(key, (None, ()))
            # What has come since may give a failed figure's working. A pass stands: it may have been shown.
            if not known or (known.verdict in DOUBTED and after != statement.after + statement.items):
                context = Context(self._question, statement.before, statement.after, items=statement.items)
                attribution = Attribution(self._checker, self._texts, self._documents, cited, context)
                alone = partial(
                    with_results,
                    judge=attribution.judge,
                    texts=self._texts,
                    cited=cited,
                    question=self._question,
                    may_use=attribution.may_use,
                )
                known = Leaning(self._checker, self._texts, context, alone, attribution).judge(claim)
                known = attribution.under_its_label(claim, statement.text, known)
                known = self._without_hearsay(claim, known, context)
                self._judged[key] = known, statement.after + statement.items
        return known

    def _without_hearsay(self, claim: str, judgement: Judgement, context: Context) -> Judgement:
        """A result may have been computed from a saved answer. And a claim that only one has is told so."""
        if judgement.verdict == "unsupported":
            told = self._texts.hearsay(partial(self._checker.check, context=context), claim)
            judgement = told if told and told.verdict == "supported" else judgement
        is_hearsay = any(self._texts.sources[span.passage].model_written for span in judgement.evidence)
        if judgement.verdict == "supported" and is_hearsay:
            return replace(judgement, verdict="unsupported", score=0.0, reason=HEARSAY)
        return judgement

    def _as_unchecked(self, text: str, cited: Sequence[int], reason: str) -> Judgement:
        def nearest(claim: str) -> Judgement:
            places = cited or self._texts.bearing_on(claim, lambda _: True, Context())
            return self._texts.judged(self._checker.nearest, claim, places, cited)

        judgement = with_results(text, nearest, self._texts, cited, self._question)
        if judgement.verdict == "no_claim":
            return judgement
        return replace(judgement, verdict="unchecked", score=None, reason=reason)


def verify(checker: Checker, text: str, passages: Sequence[str]) -> list[Sentence]:
    """Check any text against any passages, which are numbered from 1."""
    blank = {"id": "", "document_id": "", "document": "", "pages": [], "section": "", "version": ""}
    sources = [
        Source.model_validate(blank | {"n": n, "text": passage, "start": 0, "end": len(passage)})
        for n, passage in enumerate(passages, start=1)
    ]
    return Grounder(checker, sources).ground(text).sentences
