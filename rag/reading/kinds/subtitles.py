"""SubRip, WebVTT and SubStation subtitles, as paragraphs that begin with their time."""

import html
import re
from collections.abc import Iterator

from rag.reading.blocks import Progress, Reading
from rag.reading.detect import is_code
from rag.reading.format import TextFormat
from rag.reading.parts import Part, one_line, to_blocks

PARAGRAPH_CHARS = 300

_START = re.compile(r"\s*(?:WEBVTT\b|\[Script Info\]|(?:\d+ *\n)?[\d:]+[.,]\d+ *--> *\d)")
_CUE = re.compile(r"^ *([\d:]+)[.,]\d+ *-->.*\n((?:(?!.*-->|\d+ *\n.*-->).*\S.*\n?)*)", re.MULTILINE)
_DIALOGUE = re.compile(r"^Dialogue:[^,\n]*,([\d:]+)\.\d+,(?:[^,\n]*,){7}(.*)", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<]+)? ([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[biucv]|font|ruby|rt|lang)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")


def is_subtitles(start: str, suffix: str) -> bool:
    return bool(_START.match(start)) and not is_code(start, suffix)


def read_subtitles(text: str, progress: Progress) -> Reading:
    return Reading(to_blocks(_paragraphs(text)))


def _paragraphs(text: str) -> Iterator[Part]:
    paragraph = previous = ""
    for time, cue in _CUE.findall(text) or _DIALOGUE.findall(text):
        spoken = html.unescape(_MARKUP.sub("", _VOICE.sub(r"\1: ", cue)))
        lines = list(filter(None, map(one_line, re.split(r"\n|\\[Nn]", spoken))))
        # Rolling captions begin with the line that the cue before them ended with.
        new = lines[1:] if len(lines) > 1 and lines[0] == previous else lines
        previous = lines[-1] if lines else previous
        if new:
            paragraph = " ".join([paragraph or f"({time})", *new])
        if len(paragraph) > PARAGRAPH_CHARS * (1 if paragraph.endswith(tuple(".!?。！？")) else 2):
            yield Part(paragraph)
            paragraph = ""
    yield Part(paragraph)


FORMATS = [TextFormat("subtitles", "plain text", read_subtitles, is_subtitles)]
