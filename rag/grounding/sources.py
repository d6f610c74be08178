"""An answer's sources as the checker reads them, and which of them it reads for a claim."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from rag.grounding.evidence import Judgement, Span
from rag.grounding.findings import Context
from rag.grounding.numerals import Numerals, amounts_in
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.words import content_stems, tokens
from rag.types import Evidence, Source

MOST_READ = 12  # sources for one statement, beside those that it cites
MOST_A_FIGURE = 2  # of those

# Searches for what bears on a claim, in the documents whose ids pass the test.
Finder = Callable[[str, Callable[[str], bool], Context], Sequence[Source]]
Judge = Callable[[str, Sequence[str], Sequence[int]], Judgement]


class SourceTexts:
    """A place is an index in `sources`, and so is a span's passage."""

    def __init__(self, sources: Sequence[Source], find: Finder | None = None) -> None:
        self.sources: list[Source] = []
        self.passages: list[str] = []
        self._find = find
        self._places: dict[int, int] = {}
        self._shifts: list[int] = []
        self._read: dict[int, tuple[set[str], Numerals]] = {}
        for source in sources:
            self._add(source)

    def places_of(self, numbers: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted({self._places[n] for n in numbers if n in self._places}))

    def bearing_on(self, claim: str, wanted: Callable[[str], bool], context: Context) -> list[int]:
        """Of the documents that are `wanted`."""
        if self._find:
            found = self._find(claim, wanted, context)
            return [self._places[x.n] if x.n in self._places else self._add(x) for x in found]
        among = [at for at, source in enumerate(self.sources) if wanted(source.document_id)]
        return among if len(among) <= MOST_READ else self._likeliest(claim, among, context)

    def judged(self, judge: Judge, claim: str, places: Sequence[int], cited: Sequence[int]) -> Judgement:
        read = list(dict.fromkeys(places))
        marked = [read.index(at) for at in cited if at in read]
        judgement = judge(claim, [self.passages[at] for at in read], marked)
        spans = (span._replace(passage=read[span.passage]) for span in judgement.evidence)
        return replace(judgement, evidence=tuple(spans))

    def hearsay(self, judge: Judge, claim: str) -> Judgement | None:
        """Against the saved answers, which every other judgement finds blank."""
        places = [at for at, x in enumerate(self.sources) if x.model_written and not x.calculation][
            -MOST_READ:
        ]
        if not places:
            return None
        judgement = judge(claim, [_heading(self.sources[at]) + self.sources[at].text for at in places], ())
        spans = (span._replace(passage=places[span.passage]) for span in judgement.evidence)
        return replace(judgement, evidence=tuple(spans))

    def shifted(self, judgement: Judgement, way: int) -> Judgement:
        """Between offsets in a source's text, and in its passage, which begins with a heading."""
        spans = (
            Span(at, start + way * self._shifts[at], end + way * self._shifts[at])
            for at, start, end in judgement.evidence
        )
        return replace(judgement, evidence=tuple(spans))

    def evidence(self, judgement: Judgement) -> list[Evidence]:
        found = []
        for at, start, end in self.shifted(judgement, -1).evidence:
            source, start = self.sources[at], max(start, 0)
            if end > start:
                found.append(Evidence(n=source.n, start=start, end=end, text=source.text[start:end]))
        return found

    def overlap(self, claim: str, place: int) -> float:
        wanted = set(content_stems(tokens(claim)))
        return len(wanted & self._contents(place)[0]) / max(len(wanted), 1)

    def _add(self, source: Source) -> int:
        heading = _heading(source)
        self._places[source.n] = len(self.sources)
        self.sources.append(source)
        is_evidence = not (source.calculation or source.model_written)
        self.passages.append(heading + _without_sql(source) if is_evidence else "")
        self._shifts.append(len(heading))
        return len(self.sources) - 1

    def _contents(self, place: int) -> tuple[set[str], Numerals]:
        if place not in self._read:
            text = self.passages[place]
            self._read[place] = set(content_stems(tokens(text))), Numerals([text])
        return self._read[place]

    def _likeliest(self, claim: str, among: Sequence[int], context: Context) -> list[int]:
        """Whole documents would take seconds a sentence, and hold almost any figure somewhere."""
        own = self._ranked(claim, among)
        holders = [
            [at for at in own if self._contents(at)[1].holding(amount)][:MOST_A_FIGURE]
            for amount in amounts_in(" ".join([claim, *context.after[:1]]))
        ]
        # A computed figure's cells are named by the question, or by the sentence before.
        around = self._ranked(" ".join([claim, context.question, *context.before[-1:]]), among)
        best = [*own[:4], *(at for some in holders for at in some), *around[:4], *own]
        read = list(dict.fromkeys(best))[:MOST_READ]
        return sorted({*read, *(at - 1 for at in read[:4] if at - 1 in among and self._goes_on(at))})

    def _goes_on(self, place: int) -> bool:
        """A table's caption and scale, or a list's lead-in, may stand in the source before."""
        before, source = self.sources[place - 1 : place + 1]
        return before.document_id == source.document_id and 0 <= source.start - before.end <= 2

    def _ranked(self, text: str, among: Sequence[int]) -> list[int]:
        wanted = set(content_stems(tokens(text)))
        shared = {at: wanted & self._contents(at)[0] for at in among}
        holders = Counter(stem for stems in shared.values() for stem in stems)
        return sorted(
            among, key=lambda at: -math.fsum(math.log(1 + len(among) / holders[x]) for x in shared[at])
        )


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
