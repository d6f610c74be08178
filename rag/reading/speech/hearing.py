"""From sound to timed words. These are the functions that the worker process is asked to run."""

import base64
import io
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import psutil

from rag.errors import ReadError
from rag.models.encoders.scheduling import usable_cores
from rag.models.encoders.whisper import Heard, Whisper
from rag.reading.blocks import Progress
from rag.reading.speech.sound import Sound, measure
from rag.reading.speech.voice import Window, find_speech
from rag.reading.timed import Cue
from rag.text.wording import clock

MOST_AT_ONCE = 4  # windows; each takes its own working memory
SECONDS_A_WINDOW = 120  # of sound, at most, so that a long silence shows progress too
SURE = 0.9  # of a language that is not the recording's, as when a guest speaks
SURE_SECONDS = 5.0
SHORTEST_HALVED = 8.0  # seconds of speech
CLEAR_SECONDS = 3.0  # so much speech that gives no words is reported


def hear_part(
    path: Path, model: str, start: float, most: int, language: str | None, progress: Progress
) -> dict[str, Any]:
    """The next `most` windows. `progress` is given the moment reached."""
    with path.open("rb") as file:
        return hear(file, _in_background(model), start, most, language, progress)


def hear_clip(_: Path, model: str, clip: str, language: str, longest: float) -> dict[str, Any]:
    """`clip` is the file as Base64, so that it is never on a disk."""
    file = io.BytesIO(base64.b64decode(clip))
    length = measure(file, lambda share: None).unheard
    if length and length.end > longest:
        raise ReadError(f"It lasts {clock(length.end)}, and the limit is {clock(longest)}.")
    whisper = _in_foreground(model)
    return hear(
        file, whisper, 0.0, int(longest), language if whisper.knows(language) else None, lambda _: None
    )


def hear(
    file: IO[bytes], whisper: Whisper, start: float, most: int, language: str | None, progress: Progress
) -> dict[str, Any]:
    """`language` is that of what came before, and decides where the speech leaves doubt."""
    sound = Sound(file, start)
    windows, resume = find_speech(sound, most, start + most * SECONDS_A_WINDOW, lambda _: progress(start))
    cues: list[Cue] = []
    with ThreadPoolExecutor(whisper.at_once) as pool:
        heard = []
        for each in pool.map(whisper.listen, [window.samples for window in windows]):
            heard.append(each)
            progress(start)
        votes = Counter({language: SURE_SECONDS} if language else {})
        for window, each in zip(windows, heard, strict=True):
            votes.update({code: share * window.spoken for code, share in each.languages.items()})
        language = votes.most_common(1)[0][0] if votes else None
        written = pool.map(partial(_cues, whisper, language or ""), windows, heard)
        for window, found in zip(windows, written, strict=True):
            cues += found
            progress(window.end)
    return {
        "cues": [cue for cue in cues if cue.text],
        "unclear": [cue[:2] for cue in cues if not cue.text],
        "damaged": [time for time in sound.damaged if resume is None or time < resume],
        "resume": resume,
        "language": language,
    }


def _cues(whisper: Whisper, usual: str, window: Window, heard: Heard) -> list[Cue]:
    """A cue without text stands for speech that could not be made out."""
    likeliest = max(heard.languages, key=heard.languages.__getitem__)
    is_sure = heard.languages[likeliest] >= SURE and window.spoken >= SURE_SECONDS
    return list(_written(whisper, likeliest if is_sure else usual, window, heard))


def _written(whisper: Whisper, language: str, window: Window, heard: Heard) -> Iterator[Cue]:
    if phrases := whisper.write(heard, language, window.spoken):
        yield from (Cue(*window.in_recording(start, end), text) for start, end, text in phrases)
    elif window.spoken >= SHORTEST_HALVED:  # a loop or a skip seldom survives another cut
        for half in window.halves():
            yield from _written(whisper, language, half, whisper.listen(half.samples))
    elif window.spoken >= CLEAR_SECONDS:
        yield Cue(window.start, window.end, "")


@cache
def _in_background(model: str) -> Whisper:
    """A window a core, at a low priority. Threads that shared a window would spin while one of them waits."""
    with suppress(psutil.AccessDenied):  # it is lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    return Whisper(Path(model), at_once=min(usable_cores(), MOST_AT_ONCE))


@cache
def _in_foreground(model: str) -> Whisper:
    return Whisper(Path(model), threads=min(usable_cores(), MOST_AT_ONCE))
