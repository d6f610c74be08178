"""A recording or a subtitle file as it is shown: a player, and a transcript with the quoted words marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from rag.library.viewing.excerpts import Marked, marked
from rag.library.viewing.highlights import Span, within
from rag.reading.blocks import Block, placed
from rag.reading.kinds.recordings import START_BYTES, container_of

# By demuxer. A file's own bytes choose among these, and a browser runs none of them.
_MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "aac": "audio/aac",
    "wav": "audio/wav",
    "flac": "audio/flac",
    "ogg": "video/ogg",
    "matroska": "video/webm",
    "mov": "video/mp4",
}
_SOUND_ALONE = (".m4a", ".m4b", ".ogg", ".oga", ".opus")  # in containers that may hold a picture


class Line(NamedTuple):
    start: float
    text: Marked


@dataclass
class Recording:
    kind: Literal["audio", "video"] | None  # None for subtitles, which have nothing to play
    lines: list[Line]
    moment: float  # at which to open it

    @property
    def has_quote(self) -> bool:
        return any(is_quoted for line in self.lines for _, is_quoted in line.text)


def media_type(path: Path, name: str) -> str | None:
    """None if the file is no recording."""
    with path.open("rb") as file:
        found = _MEDIA_TYPES.get(container_of(file.read(START_BYTES)) or "")
    return found.replace("video", "audio") if found and name.lower().endswith(_SOUND_ALONE) else found


def recording(
    media: str | None, blocks: Sequence[Block], quotes: Sequence[Span] = (), otherwise: float = 0
) -> Recording:
    """It opens at the first quoted sentence, or at `otherwise` if there is none."""
    lines = [
        Line(block.seconds[0], marked(block.text, within(quotes, offset, offset + len(block.text))))
        for offset, block in placed(blocks)
        if block.seconds
    ]
    moment = next((line.start for line in lines if any(is_quoted for _, is_quoted in line.text)), otherwise)
    return Recording(("audio" if media.startswith("audio") else "video") if media else None, lines, moment)
