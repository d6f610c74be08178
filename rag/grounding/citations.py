"""Gives each statement of an answer its verdict and its true citations, whatever the model marked."""

import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import PurePosixPath

from rag.grounding.checker import LONGEST_CLAIM, Checker
from rag.grounding.claims import claim_in
from rag.grounding.computed import ComputedCheck
from rag.grounding.evidence import Judgement, Span
from rag.grounding.findings import Context
from rag.grounding.statements import Statement, split_answer
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.language import is_english
from rag.text.words import content_stems, tokens
from rag.types import Evidence, Sentence, Source

# Shares of a statement's words that its evidence must hold, for a statement that is not confirmed:
KEEPS_MARK = 0.5  # to keep the mark that the model gave it
EARNS_MARK = 0.6  # to be given one, when it could not be checked

MOST_READ = 12  # sources for one statement, beside those that it cites

FAILED = ("unsupported", "contradicted")

NOT_ASKED = "No check was asked for."
UNFINISHED = "The answer ended before this could be checked."


@dataclass(frozen=True)
class Grounded:
    text: str  # with a plain [n] after each statement that has a source
    sentences: list[Sentence]


class Grounder:
    """For one answer. It remembers its judgements, so grounding a longer draft checks only what is new."""

    def __init__(self, checker: Checker, sources: Sequence[Source], question: str = "") -> None:
        self._checker = checker
        self._sources = list(sources)
        self.highest = max((source.n for source in sources), default=0)
        self._question = question
        self._headings = [_heading(source) for source in sources]
        self._passages = [
            "" if source.calculation else heading + _without_sql(source)
            for heading, source in zip(self._headings, sources, strict=True)
        ]
        self._computed = [source for source in sources if source.calculation or source.is_query]
        self._judged: dict[object, tuple[Judgement, tuple[str, ...]]] = {}  # each with what came after
        self._nearest: dict[tuple[str, tuple[int, ...], str], Judgement] = {}
        self._checking = threading.Lock()  # two threads may want the same statement, and one check will do

    def with_sources(self, sources: Sequence[Source], keep: bool) -> "Grounder":
        """With `keep`, they must begin with its own, and what it has judged stands."""
        other = Grounder(self._checker, sources, self._question)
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
        judgement = self._judge(statement, unchecked)
        evidence = self._evidence(judgement)
        # Support may lie in a source's heading alone, which is no part of its text.
        holders = sorted({self._sources[span.passage].n for span in judgement.evidence})
        if judgement.verdict == "supported":
            citations = holders
        elif judgement.verdict == "unchecked":
            # Words cannot match across languages, so there the model's marks are all there is to go by.
            real = sorted(source.n for source in self._sources if source.n in statement.marked)
            citations = holders if judgement.overlap >= EARNS_MARK else real
        elif judgement.verdict == "unsupported" and judgement.overlap >= KEEPS_MARK:
            citations = [n for n in holders if n in statement.marked]
        else:
            citations = []
        return Sentence(
            text=statement.text,
            citations=citations,
            verdict=judgement.verdict,
            score=None if judgement.score is None else round(judgement.score, 3),
            reason=judgement.reason,
            evidence=evidence,
            working=list(judgement.working),
        )

    def _judge(self, statement: Statement, unchecked: str | None) -> Judgement:
        cited = tuple(index for index, source in enumerate(self._sources) if source.n in statement.marked)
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
            if not known or (known.verdict in FAILED and after != statement.after):
                context = Context(self._question, statement.before, statement.after)
                known = self._with_results(self._checker.check, claim, cited, context)
                self._judged[key] = known, statement.after
        return known

    def _as_unchecked(self, text: str, cited: Sequence[int], reason: str) -> Judgement:
        judgement = self._with_results(self._checker.nearest, text, cited, reason)
        if judgement.verdict == "no_claim":
            return judgement
        return replace(judgement, verdict="unchecked", score=None, reason=reason)

    def _with_results(
        self, judge: Callable[..., Judgement], text: str, cited: Sequence[int], detail: str | Context
    ) -> Judgement:
        """A statement of a result is held against that, and any other against the passages."""
        usual = cache(lambda claim: self._among_likeliest(judge, claim, cited, detail))
        if not self._computed or (claim := claim_in(text)) is None or len(claim) > LONGEST_CLAIM:
            return usual(text)
        marked = [self._sources[at] for at in cited if self._sources[at] in self._computed]
        if is_english(claim) is False:  # its figures may be written another way, too
            return replace(usual(text), overlap=0.0) if marked else usual(text)
        if not marked and usual(text).verdict == "supported":
            return usual(text)

        def unshifted(clause: str) -> Judgement:
            return self._shifted(usual(clause), -1)

        held_against = partial(ComputedCheck, claim, sources=self._sources, question=self._question)
        check = held_against(marked)
        found = check.judge(unshifted)
        if not found or found.verdict == "unsupported":  # the mark may be missing, or on another step
            others = [
                each for each in self._computed if each not in marked and held_against([each]).is_telling
            ]
            second = held_against([*marked, *others]).judge(unshifted) if others else None
            found = second if second and second.verdict in ("supported", "unchecked") else found

        def is_in_a_passage() -> bool:
            holders = (self._sources[span.passage] for span in usual(text).evidence)
            return usual(text).verdict == "supported" and not any(each.is_query for each in holders)

        if not found and (check.names_result or not is_in_a_passage()):
            found = check.other_figure()
        return self._shifted(found, 1) if found else usual(text)

    def _shifted(self, judgement: Judgement, way: int) -> Judgement:
        """Between offsets in a source's text, and in its passage, which begins with a heading."""
        shifts = [way * len(self._headings[span.passage]) for span in judgement.evidence]
        spans = (
            Span(at, start + by, end + by)
            for (at, start, end), by in zip(judgement.evidence, shifts, strict=True)
        )
        return replace(judgement, evidence=tuple(spans))

    def _among_likeliest(
        self, judge: Callable[..., Judgement], claim: str, cited: Sequence[int], detail: str | Context
    ) -> Judgement:
        """Whole documents would take seconds a sentence, and hold almost any figure somewhere."""
        if len(self._passages) <= MOST_READ:
            return judge(claim, self._passages, cited, detail)
        wanted = set(content_stems(tokens(claim)))
        shared = [wanted & stems for stems in self._stems]
        holders = Counter(stem for stems in shared for stem in stems)
        worth = [math.fsum(math.log(1 + len(shared) / holders[stem]) for stem in stems) for stems in shared]
        read = sorted({*cited, *sorted(range(len(worth)), key=lambda place: -worth[place])[:MOST_READ]})
        judgement = judge(claim, [self._passages[at] for at in read], list(map(read.index, cited)), detail)
        spans = (span._replace(passage=read[span.passage]) for span in judgement.evidence)
        return replace(judgement, evidence=tuple(spans))

    @cached_property
    def _stems(self) -> list[set[str]]:
        return [set(content_stems(tokens(passage))) for passage in self._passages]

    def _evidence(self, judgement: Judgement) -> list[Evidence]:
        found = []
        for span in judgement.evidence:
            source, shift = self._sources[span.passage], len(self._headings[span.passage])
            start, end = max(span.start - shift, 0), span.end - shift
            if end > start:
                found.append(Evidence(n=source.n, start=start, end=end, text=source.text[start:end]))
        return found


def verify(checker: Checker, text: str, passages: Sequence[str]) -> list[Sentence]:
    """Check any text against any passages, which are numbered from 1."""
    blank = {"id": "", "document_id": "", "document": "", "pages": [], "section": "", "version": ""}
    sources = [
        Source.model_validate(blank | {"n": n, "text": passage, "start": 0, "end": len(passage)})
        for n, passage in enumerate(passages, start=1)
    ]
    return Grounder(checker, sources).ground(text).sentences


def _without_sql(source: Source) -> str:
    """A model may have written it, as it does a calculation's label, so neither is evidence."""
    return source.text[source.result_start :].rjust(len(source.text))


def _heading(source: Source) -> str:
    """A model is told a passage's file and section too, and may rightly take a name or a year from them."""
    name = (
        re.sub(r"[_/]+", " ", str(PurePosixPath(source.document).with_suffix(""))) if source.document else ""
    )
    heading = SECTION_SEPARATOR.join(part for part in (name, source.section) if part)
    return f"{' '.join(heading.split())}\n" if heading else ""
