"""Decodes a recording's sound as a stream, so that its length costs no memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import av
import numpy as np

from rag.errors import ReadError
from rag.models.encoders.whisper import RATE
from rag.reading.blocks import Progress, Reading, Unheard
from rag.reading.kinds.recordings import START_BYTES, container_of
from rag.text.wording import clock

MAX_HOURS = 24
GAP_SECONDS = 0.5  # a smaller jump of the timestamps is their rounding
LEAD_SECONDS = 1.0  # a decoder needs some packets before the first that is wanted
PACKETS_A_REPORT = 20_000
# FFmpeg gets an open file, one demuxer and no protocol, so nothing in a file can make it open another.
_CLOSED = {"protocol_whitelist": "none", "enable_drefs": "0"}
_DAMAGED = "The recording is cut short or damaged. Copy or export it again."


def measure(file: IO[bytes], progress: Progress) -> Reading:
    """Its packets are counted, since a browser's recording states no length, and a cut file a wrong one."""
    with _opened(file) as (container, track):
        if track.codec_context is None:
            raise ReadError(
                "Its sound cannot be decoded: the file is cut short or damaged, protected, or of a rare kind."
            )
        stated = float((track.duration or 0) * track.time_base)
        end = 0.0
        for number, (_, start, length) in enumerate(_packets(container, track)):
            end = start + length
            if end > MAX_HOURS * 3600:
                raise ReadError(f"The recording is longer than the limit of {MAX_HOURS} hours. Split it.")
            if not number % PACKETS_A_REPORT:
                progress(min(end / stated, 1) if stated else 0)
        if not end:
            raise ReadError(_DAMAGED if stated else "The recording is empty: it holds no sound.")
        warnings = []
        # An MP3 or AAC file's stated length may be a guess from its first frames.
        if stated > end * 1.02 + 2 and container.format.name not in ("mp3", "aac"):
            warnings.append(f"The file is cut short: it ends at {clock(end)} of {clock(stated)}.")
        if (tracks := len(container.streams.audio)) > 1:
            warnings.append(f"It has {tracks} sound tracks, and only the first was transcribed.")
    return Reading([], warnings=warnings, unheard=Unheard(0.0, round(end, 2)), seconds=round(end, 2))


class Sound:
    """Mono samples from a moment on. Iterating gives each piece with its time, as a player counts it."""

    def __init__(self, file: IO[bytes], start: float = 0.0) -> None:
        self._file = file
        self._start = start
        self.damaged: list[float] = []  # the times of packets that could not be decoded

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        with _opened(self._file) as (container, track):
            resampler, shape, now = None, None, 0.0
            # No seeking: it is a guess in an MP3, and impossible in what a browser records.
            for packet, start, length in _packets(container, track):
                if start + length < self._start - LEAD_SECONDS:
                    continue
                if resampler is None or start - now > GAP_SECONDS:
                    now = start
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    if start >= self._start and not (self.damaged and start - self.damaged[-1] < 1):
                        self.damaged.append(start)
                    continue
                for frame in frames:
                    if resampler is None or shape != (frame.format.name, frame.layout.name, frame.rate):
                        shape = frame.format.name, frame.layout.name, frame.rate  # joined files may differ
                        resampler = av.AudioResampler("s16", "mono", RATE)
                    frame.pts = None
                    for piece in resampler.resample(frame):
                        samples = piece.to_ndarray()[0].astype(np.float32) / 32768
                        early = max(round((self._start - now) * RATE), 0)
                        if early < len(samples):
                            yield now + early / RATE, samples[early:]
                        now += len(samples) / RATE


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[tuple[Any, Any]]:
    file.seek(0)
    demuxer = container_of(file.read(START_BYTES))
    if demuxer is None:
        raise ReadError("This is not a recording of a known kind, such as WebM, Ogg, MP4, MP3 or WAV.")
    file.seek(0)
    try:
        container = av.open(file, "r", format=demuxer, container_options=_CLOSED, metadata_errors="replace")
    except (av.FFmpegError, OSError, ValueError):
        raise ReadError(_DAMAGED) from None
    with container:
        if not container.streams.audio:
            raise ReadError(
                "The video has no sound, so there is nothing to transcribe."
                if container.streams
                else _DAMAGED
            )
        track = container.streams.audio[0]
        for other in container.streams:
            if other.index != track.index:
                other.discard = av.stream.Discard.all
        yield container, track


def _packets(container: Any, track: Any) -> Iterator[tuple[Any, float, float]]:
    """Each with its start and length. Time never runs backwards, though that of joined files does."""
    unit, origin = float(track.time_base), (container.start_time or 0) / av.time_base
    shift = start = length = 0.0
    try:
        for packet in container.demux(track):
            if not packet.size:
                continue
            stamp = start + length if packet.pts is None else packet.pts * unit - origin + shift
            if stamp < start - GAP_SECONDS:
                shift, stamp = shift + start + length - stamp, start + length
            start, length = max(stamp, 0.0), (packet.duration or 0) * unit
            yield packet, start, length
    except av.FFmpegError:
        return  # the end of a file that was cut, which `measure` reports
