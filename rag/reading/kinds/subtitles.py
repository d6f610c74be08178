"""SubRip, WebVTT, SubViewer and SubStation subtitles, as sentences with their times and speakers."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, zip_longest
from typing import NamedTuple

from rag.reading.blocks import Progress, Reading
from rag.reading.detect import is_code
from rag.reading.format import TextFormat
from rag.reading.parts import one_line
from rag.reading.timed import Cue, timed_blocks

FLASH_SECONDS = 0.1  # too short to be read: it only holds rolling captions still
ROLL_SECONDS = 1.0  # after a longer gap, a line that comes again was said again
MOST_ROLLED = 4  # lines
LABELLED = 0.8  # the share of cues that begin with a name, in a meeting's transcript

_TIME = r"(?:\d{1,3}:)?\d{1,3}:\d\d?(?:[.,:]\d{1,6})?"
_TIMING = re.compile(rf"^[^\S\n]*+({_TIME})(?:[^\S\n]*+(?:[-–—]{{1,3}} ?>|→)[^\S\n]*+|,)({_TIME})(.*)", re.M)
_BEFORE = re.compile(r"\s*+(?:\d++\s*+)?")
_HEADER = re.compile(r"\s*+(?:WEBVTT\b|\[Script Info\])")
_DIALOGUE = re.compile(
    rf"^Dialogue:[^,\n]*,({_TIME}),({_TIME}),[^,\n]*,([^,\n]*),(?:[^,\n]*,){{4}}(.*)", re.M
)
_SETTINGS = re.compile(r"\b(?:[XY][12]|align|line|position|region|size|vertical):\S*")
_ASIDE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<]+)? ([^<>]+)>")
_LABEL = re.compile(r"([^\W\d_][^:!?\n]{0,59}): (.+)")
_MARKUP = re.compile(
    r"<rt>[^<]*+|</?(?:[bicsuv]|font|span|ruby|rt|lang)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|\{/?[biu]\}", re.I
)
_BREAK = re.compile(r"\n|\\[Nn]|<br ?/?>|\[br\]")
_STOP = re.compile(r"[.!?。！？][\"”')\]]?$")


class Caption(NamedTuple):
    start: float
    end: float
    speaker: str
    lines: list[str]


def is_subtitles(start: str, suffix: str) -> bool:
    timing = _TIMING.search(start)
    if timing and timing.string[timing.end(1)] == ",":  # with SubViewer's comma, it may be a table's row
        return suffix == ".sbv"
    is_first = (
        timing and _BEFORE.fullmatch(start, 0, timing.start()) and not timing[1].replace(":", "").isdigit()
    )
    is_named = timing and suffix in (".srt", ".vtt")
    return bool(is_first or is_named or _HEADER.match(start)) and not is_code(start, suffix)


def read_subtitles(text: str, progress: Progress) -> Reading:
    captions = sorted(_captions(text), key=lambda each: each.start)
    blocks = []
    for speaker, turn in groupby(_attributed(list(_unrolled(captions))), lambda each: each.speaker):
        # Each sentence names its speaker, since a passage or a quote may begin anywhere in a turn.
        label = f"{speaker}: " if speaker else ""
        blocks += [replace(block, text=label + block.text) for block in timed_blocks(_cues(list(turn)))]
    broken = [n for n, line in enumerate(text.split("\n"), 1) if _is_broken_timing(line)]
    warnings = [
        f"The time on line {n} cannot be read, so its words have the time before." for n in broken[:3]
    ]
    return Reading(blocks, warnings=warnings, seconds=max((each.end for each in captions), default=0))


def _is_broken_timing(line: str) -> bool:
    return "-->" in line and ":" in line and line.lstrip(" -")[:1].isdigit() and not _TIMING.match(line)


def _captions(text: str) -> Iterator[Caption]:
    for start, end, speaker, said in _DIALOGUE.findall(text) or _entries(text):
        voices = [speaker, *_VOICE.split(said)]
        for name, words in zip(voices[::2], voices[1::2], strict=True):
            plain = html.unescape(_MARKUP.sub("", words.replace("\\h", " ")))
            if lines := list(filter(None, map(one_line, _BREAK.split(plain)))):
                yield Caption(_seconds(start), _seconds(end), one_line(html.unescape(name)), lines)


def _entries(text: str) -> Iterator[tuple[str, str, str, str]]:
    """All up to the next time is a cue's text, since empty lines are often missing, or too many."""
    timings = list(_TIMING.finditer(text))
    if not timings:
        return
    is_vtt, opening = bool(_HEADER.match(text)), text[: timings[0].start()].split()
    is_numbered = bool(opening) and opening[-1].isdigit()
    if not is_vtt and (title := " ".join(opening[:-1] if is_numbered else opening)):
        yield timings[0][1], timings[0][1], "", title
    for timing, following in zip_longest(timings, timings[1:]):
        said = text[timing.end() : following.start() if following else None]
        before, _, last = said.rstrip().rpartition("\n")
        is_name = is_vtt and before.endswith("\n") and not said.endswith("\n\n")
        if following and (is_name or (is_numbered and last.strip().isdigit())):
            said = before
        kept = (part for part in said.split("\n\n") if not (is_vtt and _ASIDE.match(part)))
        lines = "\n".join(kept).split("\n")
        for at in (at for at, line in enumerate(lines) if _is_broken_timing(line)):
            lines[at] = ""
            lines[at - 1] *= not lines[at - 1].strip().isdigit()
        yield timing[1], timing[2], "", _SETTINGS.sub("", timing[3]) + "\n".join(lines)


def _seconds(time: str) -> float:
    parts = re.split("[:.,]", time)
    fraction = parts.pop() if len(parts) == 4 or not time.replace(":", "").isdigit() else "0"
    return sum(int(part) * 60**power for power, part in enumerate(reversed(parts))) + float(f".{fraction}")


def _unrolled(captions: Iterable[Caption]) -> Iterator[Caption]:
    """Rolling captions begin with the lines that the cue before them ended with."""
    before = Caption(0, 0, "", [])
    for caption in captions:
        start, end, _, lines = caption
        sizes = range(min(len(lines), MOST_ROLLED), 0, -1) if start - before.end <= ROLL_SECONDS else ()
        again = next((size for size in sizes if lines[:size] == before.lines[-size:]), 0)
        is_echo = end - start < FLASH_SECONDS or start == before.start
        if caption.speaker not in ("", before.speaker) or (again == len(lines) and not is_echo):
            again = 0  # "No." "No."
        if lines[again:]:
            yield caption._replace(lines=lines[again:])
        before = caption


def _attributed(captions: list[Caption]) -> Iterator[Caption]:
    """A name is carried to the end of its sentence and no further, since anyone may speak next."""
    labels = [None if each.speaker else _LABEL.fullmatch(" ".join(each.lines)) for each in captions]
    has_labels = sum(map(bool, labels)) >= LABELLED * len(captions)
    speaking = ""
    for caption, label in zip(captions, labels, strict=True):
        if label and has_labels:
            caption = caption._replace(speaker=label[1], lines=[label[2]])
        speaker = caption.speaker or speaking
        yield caption._replace(speaker=speaker)
        speaking = "" if _STOP.search(caption.lines[-1][-2:]) else caption.speaker


def _cues(turn: list[Caption]) -> Iterator[Cue]:
    """A caption may stay on show while the next is spoken."""
    for caption, following in zip_longest(turn, turn[1:]):
        is_cut = following and caption.start < following.start < caption.end
        yield Cue(caption.start, following.start if is_cut else caption.end, " ".join(caption.lines))


FORMATS = [TextFormat("subtitles", "plain text", read_subtitles, is_subtitles)]
