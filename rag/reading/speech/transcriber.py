"""Has worker processes transcribe recordings and dictated clips. One that is idle ends, with its model."""

import base64
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rag.errors import InvalidInput, ReadError, Unavailable
from rag.models.encoders.loader import Encoders, ModelStatus
from rag.models.encoders.whisper import ROLE
from rag.reading.blocks import Reading
from rag.reading.kinds.recordings import NOT_INSTALLED, START_BYTES, container_of, is_installed
from rag.reading.timed import Cue, timed_blocks
from rag.reading.worker import IDLE_SECONDS, ReaderProcess
from rag.text.wording import clock
from rag.types import Dictation

HEARING = "rag.reading.speech.hearing"
# Windows of 30 seconds. Each part is stored and searchable before the next, and the first is soon.
FIRST_PART, PART = 4, 8
STALL_SECONDS = 600.0  # it has a low priority, so a language model on the same cores can all but stop it
MEMORY_BYTES = 6 * 2**30  # room for the largest Whisper
MOST_WARNINGS = 10

LONGEST_CLIP_SECONDS = 120
LARGEST_CLIP_MB = 12
CLIP_WAIT_SECONDS = 30.0


class Transcriber:
    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders
        # Two, so that a dictation does not wait for a lecture.
        process = partial(ReaderProcess, memory_bytes=MEMORY_BYTES, idle_seconds=IDLE_SECONDS)
        self._recordings = process(stall_seconds=STALL_SECONDS, scheduler=encoders.scheduler)
        self._clips = process(stall_seconds=120.0)
        self._dictating = threading.Lock()

    @property
    def refusal(self) -> str | None:
        """Why nothing can be transcribed, if so."""
        if not self._encoders.is_on(ROLE.name):
            return "Transcription is turned off (SPEECH_MODEL=off)."
        return None if is_installed() else NOT_INSTALLED

    def fetching(self) -> ModelStatus | None:
        """While the model is being downloaded or converted."""
        status = self._encoders.status_of(ROLE.name)
        return status if status and status.state in ("downloading", "preparing") else None

    def carry_on(self, path: Path, reading: Reading, reached: Callable[[float], None]) -> Reading:
        """The reading with the next part of its recording. `reached` is given moments in it."""
        assert reading.unheard
        start, end, language = reading.unheard
        if refusal := self.refusal:
            raise (Unavailable if reading.blocks else ReadError)(refusal)  # a begun one waits
        model, size = str(self._encoders.get(ROLE)), PART if reading.blocks else FIRST_PART
        part = self._recordings.call(
            f"{HEARING}:hear_part", path, model, start, size, language, progress=reached
        )
        cues = [Cue(*cue) for cue in part["cues"]]
        blocks = list(reading.blocks)
        if cues and blocks and (last := blocks[-1].seconds):  # its sentence may go on
            cues.insert(0, Cue(*last, blocks.pop().text))
        notes = [f"The speech at {clock(a)}–{clock(b)} could not be made out." for a, b in part["unclear"]]
        notes += [f"The sound is damaged at {clock(at)}, so words may be missing." for at in part["damaged"]]
        warnings = reading.warnings + notes
        if len(warnings) > MOST_WARNINGS:
            warnings[MOST_WARNINGS:] = ["There are more such places."]
        rest = reading.unheard._replace(start=part["resume"], language=part["language"])
        return replace(
            reading,
            blocks=blocks + timed_blocks(cues),
            warnings=warnings,
            unheard=rest if part["resume"] is not None and part["resume"] < end else None,
        )

    def dictate(self, clip: bytes, language: str | None = None) -> Dictation:
        """Nothing of it is stored. `language`, such as "de" or "de-CH", decides only in doubt."""
        if refusal := self.refusal:
            raise Unavailable(refusal)
        if len(clip) > LARGEST_CLIP_MB * 2**20:
            raise InvalidInput(f"The clip is larger than {LARGEST_CLIP_MB} MB. Add it as a document.")
        if not container_of(clip[:START_BYTES]):
            raise InvalidInput("The clip is empty, or is no recording such as WebM, Ogg, MP4, MP3 or WAV.")
        model = str(self._encoders.get(ROLE))
        arguments = base64.b64encode(clip).decode(), (language or "").partition("-")[0].lower()
        if not self._dictating.acquire(timeout=CLIP_WAIT_SECONDS):
            raise Unavailable("Other clips are being transcribed. Try again in a moment.")
        try:
            with self._encoders.foreground():
                heard = self._clips.call(
                    f"{HEARING}:hear_clip", Path(), model, *arguments, LONGEST_CLIP_SECONDS
                )
        except ReadError as error:
            raise InvalidInput(f"The clip cannot be transcribed. {error.message}") from error
        finally:
            self._dictating.release()
        text = " ".join(block.text for block in timed_blocks(Cue(*cue) for cue in heard["cues"]))
        if not text:
            raise InvalidInput("No speech was heard. Check the microphone, and try again.")
        return Dictation(text=text, language=heard["language"])

    def close(self) -> None:
        self._recordings.close()
        self._clips.close()
