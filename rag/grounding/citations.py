"""Gives each statement of an answer its verdict and its true citations, whatever the model marked."""

import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from rag.grounding.checker import Checker
from rag.grounding.evidence import Judgement
from rag.grounding.statements import Statement, split_answer
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.words import content_stems, tokens
from rag.types import Evidence, Sentence, Source

# Shares of a statement's words that its evidence must hold, for a statement that is not confirmed:
KEEPS_MARK = 0.5  # to keep the mark that the model gave it
EARNS_MARK = 0.6  # to be given one, when it could not be checked

MOST_READ = 12  # sources for one statement, beside those that it cites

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
            heading + source.text for heading, source in zip(self._headings, sources, strict=True)
        ]
        self._judged: dict[tuple[str, tuple[int, ...]], Judgement] = {}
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
        )

    def _judge(self, statement: Statement, unchecked: str | None) -> Judgement:
        cited = tuple(index for index, source in enumerate(self._sources) if source.n in statement.marked)
        key = statement.text, cited
        if key not in self._judged:
            if unchecked:
                if (quick := (*key, unchecked)) not in self._nearest:
                    self._nearest[quick] = self._among_likeliest(self._checker.nearest, *quick)
                return self._nearest[quick]
            with self._checking:
                if key not in self._judged:
                    self._judged[key] = self._among_likeliest(self._checker.check, *key, self._question)
        return self._judged[key]

    def _among_likeliest(
        self, judge: Callable[..., Judgement], claim: str, cited: Sequence[int], detail: str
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


def _heading(source: Source) -> str:
    """A model is told a passage's file and section too, and may rightly take a name or a year from them."""
    name = (
        re.sub(r"[_/]+", " ", str(PurePosixPath(source.document).with_suffix(""))) if source.document else ""
    )
    heading = SECTION_SEPARATOR.join(part for part in (name, source.section) if part)
    return f"{' '.join(heading.split())}\n" if heading else ""
