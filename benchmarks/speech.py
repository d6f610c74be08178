"""Word errors and speed of transcription, on synthesised speech: `python -m benchmarks.speech [MODEL...]`.

Needs the program espeak-ng. English is spoken by Piper voices from the hub, and other languages by
espeak-ng's own, which are robotic. People speak less clearly than Piper, so expect more errors on real
recordings. Each sample is an MP3 file, and takes the product's path through the worker process.
"""

import argparse
import io
import json
import re
import subprocess
import tempfile
import time
import wave
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import psutil
from huggingface_hub import hf_hub_download

from rag.models.encoders.loader import Encoders
from rag.models.encoders.runtime import onnx_runtime
from rag.models.encoders.whisper import ROLE
from rag.reading.blocks import Reading
from rag.reading.kinds.recordings import read_recording
from rag.reading.speech.transcriber import Transcriber
from rag.settings import Settings
from rag.text.sentences import sentence_spans

RATE = 22_050  # of both synthesisers
VOICES = "rhasspy/piper-voices"
# No figures, which can be spelled in several right ways.
LECTURE = """
Today we look at how glaciers shape a valley. A glacier forms where more snow falls in winter than melts in
summer. The weight of the upper layers squeezes out the air, and the snow slowly turns into ice. Meltwater
at the base acts as a lubricant, so the whole mass slides downhill. Rocks frozen into the ice scrape the
bedrock like sandpaper. The debris that is left at the end of a glacier is called a moraine. That is why a
glacial valley has steep walls and a wide floor, while a river cuts a narrow gorge. Your essay on erosion is
due on the first Friday of March. Please bring waterproof boots for the field trip to Norway.
"""
MEETING = """
Let us begin with the lease for the warehouse. The landlord has agreed to repair the roof before the winter,
but he refuses to pay for the wiring. Our lawyer thinks that the indemnity clause is too broad, and she will
send a revised draft on Tuesday. Revenue fell in the last quarter because our largest customer delayed an
order. We decided to postpone the new canteen until the autumn. Margaret will ask the auditors whether the
deposit counts as an asset. Nobody objected, so the budget was approved.
"""
ABROAD = {
    "de": """
Heute sprechen wir über den Mietvertrag für das neue Büro. Der Vermieter bezahlt die Reparatur des Daches,
aber nicht die Heizung. Die Kündigung muss schriftlich erfolgen. Unsere Anwältin schickt am Dienstag einen
neuen Entwurf. Wir haben beschlossen, den Umzug auf den Herbst zu verschieben.
""",
    "es": """
Hoy vamos a hablar del contrato de la nueva oficina. El propietario paga la reparación del tejado, pero no
la calefacción. Nuestra abogada enviará otro documento el martes. Hemos decidido dejar la mudanza para el
otoño. Nadie estuvo en contra, y el presupuesto fue aprobado.
""",
}


class Sample(NamedTuple):
    name: str
    sound: np.ndarray
    sentences: list[tuple[float, str]]  # each with its start


def espeak(*arguments: str) -> bytes:
    return subprocess.run(["espeak-ng", *arguments], capture_output=True, check=True).stdout


def robot(text: str, language: str) -> np.ndarray:
    with wave.open(io.BytesIO(espeak("-v", language, "-s", "150", "--stdout", text))) as file:
        return np.frombuffer(file.readframes(10**8), np.int16) / 32768


class Piper:
    def __init__(self, voice: str) -> None:
        region, speaker, quality = voice.split("-")
        name = f"en/{region}/{speaker}/{quality}/{voice}.onnx"
        self._config = json.loads(Path(hf_hub_download(VOICES, f"{name}.json")).read_bytes())
        onnx_runtime().set_seed(0)
        options = onnx_runtime().SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnx_runtime().InferenceSession(hf_hub_download(VOICES, name), options)

    def __call__(self, text: str) -> np.ndarray:
        clauses = espeak("-v", self._config["espeak"]["voice"], "-q", "--ipa", text).decode().split("\n")
        sounds, known = ", ".join(filter(None, map(str.strip, clauses))), self._config["phoneme_id_map"]
        ids = [number for sign in f"^{sounds}.$" if sign in known for number in known[sign] + known["_"]]
        scales = np.array([0.667, 1, 0.8], np.float32)
        feed = {"input": np.array([ids[:-1]]), "input_lengths": np.array([len(ids) - 1]), "scales": scales}
        return self._session.run(None, feed)[0].ravel()


def spoken(name: str, text: str, voice: "Piper | str") -> Sample:
    text, pieces, sentences = " ".join(text.split()), [], []
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        sentences.append((sum(map(len, pieces)) / RATE, sentence))
        sound = robot(sentence, voice) if isinstance(voice, str) else voice(sentence)
        pieces += [sound / np.abs(sound).max() / 2, np.zeros(RATE // 2)]
    return Sample(name, np.concatenate(pieces), sentences)


def noise(length: int) -> np.ndarray:
    """Pink, as of a fan or traffic."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=length))
    return np.fft.irfft(spectrum / np.sqrt(np.maximum(np.fft.rfftfreq(length, 1 / RATE), 50)), length)


def music(length: int) -> np.ndarray:
    """A tune with vibrato in the range of a voice, over chords and a drum."""
    random, t, beats = np.random.default_rng(0), np.arange(RATE * 2 // 5) / RATE, []
    for beat in range(length // len(t) + 1):
        root = (0, 5, 7, -3)[beat // 4 % 4]
        tune = 220 * 2 ** ((root + random.choice([0, 2, 4, 7, 9, 12])) / 12)
        sound = sum(np.sin(n * (2 * np.pi * tune * t + 0.5 * np.sin(35 * t))) / n for n in range(1, 9))
        sound += sum(np.sin(2 * np.pi * 110 * 2 ** ((root + step) / 12) * t) for step in (0, 4, 7)) / 3
        beats.append(sound * np.exp(-3 * t) + random.normal(size=len(t)) * np.exp(-40 * t))
    return np.concatenate(beats)[:length] / 8


def mixed(sample: Sample, name: str, other: np.ndarray, decibels: float) -> Sample:
    """With `other` so many decibels below the speech."""
    scale = sample.sound.std() / other.std() / 10 ** (decibels / 20)
    return Sample(name, sample.sound + other * scale, sample.sentences)


def echoing(sample: Sample) -> Sample:
    """As in a hall, where sound takes 0.6 seconds to die away."""
    t = np.arange(RATE * 6 // 10) / RATE
    room = np.random.default_rng(0).normal(size=len(t)) * np.exp(-11.5 * t) / 30
    room[0], size = 1, len(sample.sound)
    return sample._replace(sound=np.fft.irfft(np.fft.rfft(sample.sound) * np.fft.rfft(room, size), size) / 2)


def samples() -> Iterator[Sample]:
    woman = spoken("English, a woman", LECTURE, Piper("en_US-ljspeech-medium"))
    man = spoken("English, a man", MEETING, Piper("en_US-john-medium"))
    other = spoken("", MEETING, Piper("en_US-kristin-medium"))
    yield from (woman, man)
    yield mixed(woman, "English, noise 5 dB below", noise(len(woman.sound)), 5)
    yield mixed(echoing(other), "English, echo, and music 10 dB below", music(len(other.sound)), 10)
    yield spoken("German, espeak-ng", ABROAD["de"], "de")
    yield spoken("Spanish, espeak-ng", ABROAD["es"], "es")
    minute = 60 * RATE
    yield Sample("Silence", np.zeros(minute), [])
    yield Sample("Noise", noise(minute) / noise(minute).std() / 10, [])
    yield Sample("Music", music(minute), [])


def save(sound: np.ndarray, path: Path) -> None:
    with av.open(str(path), "w", "mp3") as file:
        track = file.add_stream("libmp3lame", rate=RATE, layout="mono", bit_rate=48_000)
        frame = av.AudioFrame.from_ndarray(sound.clip(-1, 1)[None].astype(np.float32), "fltp", "mono")
        frame.rate = RATE
        file.mux([*track.encode(frame), *track.encode(None)])


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def errors(said: list[str], written: list[str]) -> int:
    """Words changed, left out and added."""
    row = list(range(len(written) + 1))
    for place, word in enumerate(said, 1):
        above, row = row, [place]
        for at, other in enumerate(written):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def transcribe(transcriber: Transcriber, path: Path) -> Reading:
    reading = read_recording(path, lambda share: None)
    while reading.unheard:
        reading = transcriber.carry_on(path, reading, lambda moment: None)
    return reading


def cpu_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def measure(model: str, made: list[Sample], folder: Path, show: bool) -> None:
    encoders = Encoders(Settings.from_env(speech_model=model))
    encoders.fetch(ROLE.name)
    print(
        f"\n{model}\n\n| Sample | Seconds | Word errors | Start of a sentence, off at most |\n{'| --- ' * 4}|"
    )
    with closing(Transcriber(encoders)) as transcriber:
        for number, (name, sound, sentences) in enumerate(made):
            reading = transcribe(transcriber, folder / f"{number}.mp3")
            said = words(" ".join(text for _, text in sentences))
            wrong = errors(said, words(reading.text))
            starts = {tuple(words(text)[:3]): start for start, text in sentences}
            off = [
                abs(block.seconds[0] - starts[opening])
                for block in reading.blocks
                if (opening := tuple(words(block.text)[:3])) in starts
            ]
            rate = f"{wrong} of {len(said)} ({wrong / len(said):.1%})" if said else f"{wrong} invented"
            print(f"| {name} | {len(sound) / RATE:.0f} | {rate} | {f'{max(off):.1f} s' if off else ''} |")
            if show:
                print(reading.text, *reading.warnings, sep="\n")
    with closing(Transcriber(encoders)) as transcriber:
        began = time.perf_counter()
        transcribe(transcriber, folder / "all.mp3")
        wall, cpu = time.perf_counter() - began, cpu_seconds()
        memory = sum(child.memory_info().rss for child in psutil.Process().children())
    length = sum(len(each.sound) for each in made if each.sentences) / RATE
    print(
        f"\nAll the speech as one file, with the model's loading: {length:.0f} s of sound in {wall:.1f} s, "
        f"{length / wall:.1f} times real time. {cpu:.1f} CPU seconds, "
        f"{length / cpu:.1f} times real time a core. The worker then holds {memory / 1e6:.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[Settings().speech_model])
    parser.add_argument("--show", action="store_true", help="print the transcripts")
    given, made = parser.parse_args(), list(samples())
    with tempfile.TemporaryDirectory() as scratch:
        for number, sample in enumerate(made):
            save(sample.sound, Path(scratch, f"{number}.mp3"))
        save(np.concatenate([each.sound for each in made if each.sentences]), Path(scratch, "all.mp3"))
        for model in given.models:
            measure(model, made, Path(scratch), given.show)


if __name__ == "__main__":
    main()
