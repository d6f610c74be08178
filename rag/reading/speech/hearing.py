"""From sound to timed words. These are the functions that the worker process is asked to run."""

import base64
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import psutil

from rag.errors import ReadError
from rag.models.encoders.scheduling import usable_cores
from rag.models.encoders.whisper import WINDOW_SECONDS, Heard, Whisper
from rag.reading.blocks import Progress
from rag.reading.speech.sound import Sound, measure
from rag.reading.speech.voice import Window, find_speech
from rag.reading.timed import Cue
from rag.text.sentences import sentence_spans
from rag.text.wording import clock

NICE = 5  # a third of a usual share; at 10, it all but stopped on a busy computer
MOST_AT_ONCE = 4  # windows; each takes its own working memory
SECONDS_A_WINDOW = 120  # of sound, at most, so that a long silence shows progress too
SURE = 0.9  # of a language that is not the recording's, as when a guest speaks
SURE_SECONDS = 4.0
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
        "cues": with_capitals([cue for cue in cues if cue.text]),
        "unclear": [cue[:2] for cue in cues if not cue.text],
        "damaged": [time for time in sound.damaged if resume is None or time < resume],
        "resume": resume,
        "language": language,
    }


def with_capitals(cues: list[Cue]) -> list[Cue]:
    """Whisper may begin a window in lower case, and its first sentence would then join the one before."""
    mended = cues[:1]
    for before, cue in pairwise(cues):
        text = cue.text.lstrip()
        capital = text[:1].upper() + text[1:]
        ends = [end for _, end in sentence_spans(f"{before.text} {capital}")]
        is_new = len(before.text) in ends and not before.text.endswith(("..", "…"))
        mended.append(cue._replace(text=capital) if is_new and text.partition(" ")[0].islower() else cue)
    return mended


def _cues(whisper: Whisper, usual: str, window: Window, heard: Heard) -> list[Cue]:
    """A cue without text stands for speech that could not be made out."""
    likeliest = max(heard.languages, key=heard.languages.__getitem__)
    is_sure = heard.languages[likeliest] >= SURE and window.spoken >= SURE_SECONDS
    phrases = whisper.write(heard, likeliest if is_sure else usual, window.spoken)
    lost = sum(end - start for start, end, text in phrases if not text) if phrases else window.spoken
    # Each try costs as much as a whole window, so only a large loss is worth a third.
    is_flawed = lost > (0 if window.spoken > WINDOW_SECONDS / 2 else window.spoken / 4)
    if is_flawed and window.spoken >= SHORTEST_HALVED:  # a loop, a skip or a mix seldom survives a cut
        halves = window.halves()
        return [cue for half in halves for cue in _cues(whisper, usual, half, whisper.listen(half.samples))]
    if not phrases:
        return [Cue(window.start, window.end, "")] if window.spoken >= CLEAR_SECONDS else []
    return [Cue(*window.in_recording(start, end), text) for start, end, text in phrases]


@cache
def _in_background(model: str) -> Whisper:
    """A window a core, at a low priority. Threads that shared a window would spin while one of them waits."""
    with suppress(psutil.AccessDenied):  # it is lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICE))
    return Whisper(Path(model), at_once=min(usable_cores(), MOST_AT_ONCE))


@cache
def _in_foreground(model: str) -> Whisper:
    return Whisper(Path(model), threads=min(usable_cores(), MOST_AT_ONCE))
