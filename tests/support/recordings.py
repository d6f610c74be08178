"""Small recordings. `ferry.webm` says SAID in Piper's voice en_US-ljspeech-medium, which is public domain."""

import io
from pathlib import Path

import av
import numpy as np

from rag.reading.speech.sound import RATE, Sound

CLIP = Path(__file__).with_name("ferry.webm")
SAID = "The ferry leaves at noon. Please bring your ticket."


def speech():
    with CLIP.open("rb") as file:
        return np.concatenate([samples for _, samples in Sound(file)])


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def recording(samples, container="wav", codec="pcm_s16le", video=None, **options):
    """The file's bytes. `video` names a codec for one black frame."""
    data = io.BytesIO()
    with av.open(data, "w", container, options=options) as file:
        sound = None if samples is None else file.add_stream(codec, rate=RATE, layout="mono")
        if video:
            track = file.add_stream(video, rate=1, width=64, height=64)
            frame = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), "rgb24")
            file.mux([*track.encode(frame), *track.encode(None)])
        if sound:
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            frame.rate, frame.pts = RATE, 0
            file.mux([*sound.encode(frame), *sound.encode(None)])
    return data.getvalue()
