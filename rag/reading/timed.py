"""Text that is spoken at a time: a recording's, or a subtitle file's."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rag.reading.blocks import Block, Seconds, placed
from rag.reading.parts import one_line
from rag.text.language import IDEOGRAPH
from rag.text.sentences import whole_sentence_spans

PAUSE_SECONDS = 2.5  # ends a sentence that has no stop
LONGEST_SENTENCE_SECONDS = 20.0  # automatic captions have no stops at all


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def timed_blocks(cues: Iterable[Cue]) -> list[Block]:
    """A block for each sentence, since cues end anywhere, and a quote must be whole."""
    blocks = []
    for run in _runs(cues):
        text, starts = "", []
        for cue in run:
            text += " " if text and not IDEOGRAPH.match(cue.text) else ""
            starts.append(len(text))
            text += cue.text
        timeline = Timeline(zip(starts, (Block(cue.text, seconds=cue[:2]) for cue in run), strict=True))
        for start, end in whole_sentence_spans(text):
            cuts = [start]
            for offset in starts[bisect_right(starts, start) : bisect_right(starts, end - 1)]:
                first, last = timeline.seconds(cuts[-1], offset) or (0, 0)
                if last - first > LONGEST_SENTENCE_SECONDS:
                    cuts.append(offset)
            for cut, until in zip(cuts, [*cuts[1:], end], strict=True):
                own = text[cut:until].rstrip()
                blocks.append(Block(own, seconds=timeline.seconds(cut, cut + len(own))))
    return blocks


def _runs(cues: Iterable[Cue]) -> Iterator[list[Cue]]:
    """Between pauses."""
    run: list[Cue] = []
    for start, end, text in cues:
        if not (text := one_line(text)):
            continue
        if run and start - run[-1].end > PAUSE_SECONDS:
            yield run
            run = []
        run.append(Cue(start, max(start, end), text))
    if run:
        yield run


class Timeline:
    """When each character is spoken. Within a block, that is estimated from its place."""

    def __init__(self, blocks: Iterable[tuple[int, Block]]) -> None:
        self._timed = [(offset, len(block.text), block.seconds) for offset, block in blocks if block.seconds]

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Timeline":
        return cls(placed(blocks))

    def seconds(self, start: int, end: int) -> Seconds | None:
        """Of this span of the text. None if the text has no times."""
        if not self._timed:
            return None
        first = self._at(start, start)
        return first, max(first, self._at(end - 1, end))

    def _at(self, within: int, offset: int) -> float:
        index = max(bisect_right(self._timed, within, key=lambda each: each[0]) - 1, 0)
        begins, length, (first, last) = self._timed[index]
        return round(first + (last - first) * min(max((offset - begins) / max(length, 1), 0), 1), 2)
