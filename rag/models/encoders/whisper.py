"""Whisper on CTranslate2. It is loaded only in a worker process, so the role gives the converted folder."""

import json
import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rag.models.encoders.source import ModelRole

RATE = 16_000
WINDOW_SECONDS = 30
FFT, HOP = 400, 160
STEP_SECONDS = 0.02  # of the encoder's output
BEAMS = 3
PHRASE_TOKENS = 24  # where there is no punctuation to end one

# The first three are OpenAI's limits.
LEAST_LOG_PROBABILITY = -1.0
MOST_COMPRESSION = 2.4  # more is a phrase in a loop
NO_SPEECH = 0.6
DOUBTFUL = -0.5  # a log probability that counts only if the model also thinks that someone speaks
FEWEST_TOKENS, MOST_TOKENS = 0.8, 15  # a second of speech; fewer, and the model has skipped some
FEWEST_JUDGED = 5  # tokens; in a shorter phrase, one rare name would decide
SKIPPED_SECONDS = 3.5  # of speech without a token

_ENDS_PHRASE = re.compile(r"[.,;:!?…。，、；：！？؟।][\"'”’»)」]?$")
_WITHOUT_SPACE = tuple("。，、；：！？")


class Heard(NamedTuple):
    states: Any  # the encoder's
    frames: int
    languages: dict[str, float]  # the probability of each of the likeliest, by its code


class Phrase(NamedTuple):
    start: float
    end: float
    text: str  # empty for speech that the model skipped, or only guessed at


class Whisper:
    def __init__(self, folder: Path, at_once: int = 1, threads: int = 1) -> None:
        import ctranslate2

        self.at_once = at_once
        self._view = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=at_once, intra_threads=threads
        )
        self._pieces: list[str] = json.loads((folder / "vocabulary.json").read_bytes())
        self._ids = {piece: number for number, piece in enumerate(self._pieces) if piece.startswith("<|")}
        self._filters = _mel_filters(self._model.n_mels)
        # A piece spells each of its bytes with a printable letter.
        plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
        moved = [byte for byte in range(256) if byte not in plain]
        self._bytes = {256 + place: byte for place, byte in enumerate(moved)}

    def listen(self, samples: np.ndarray) -> Heard:
        """To 30 seconds at most."""
        states = self._model.encode(self._view(self._spectrogram(samples)))
        languages = {"en": 1.0}
        if self._model.is_multilingual:
            languages = {token[2:-2]: share for token, share in self._model.detect_language(states)[0][:5]}
        return Heard(states, len(samples) // HOP, languages)

    def write(self, heard: Heard, language: str, spoken: float) -> list[Phrase]:
        """Nothing if the model's own signals speak against them.

        It is told nothing of earlier windows, so a mistake cannot spread. `spoken` is in seconds.
        """
        task = [f"<|{language}|>", "<|transcribe|>"] if self._model.is_multilingual else []
        prompt = [self._ids[token] for token in ("<|startoftranscript|>", *task)]
        (result,) = self._model.generate(
            heard.states,
            [[*prompt, self._ids["<|notimestamps|>"]]],
            beam_size=BEAMS,
            max_length=min(448, 2 * int(20 + MOST_TOKENS * spoken)),  # it writes half of this at most
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < self._ids["<|endoftext|>"]]
        text, belief = self._text(tokens), result.scores[0]
        if (
            not any(map(str.isalnum, text))
            or belief < (DOUBTFUL if result.no_speech_prob > NO_SPEECH else LEAST_LOG_PROBABILITY)
            or len(text.encode()) > MOST_COMPRESSION * len(zlib.compress(text.encode()))
            or not FEWEST_TOKENS * spoken <= len(tokens) < min(220, 16 + MOST_TOKENS * spoken)
        ):
            return []
        (aligned,) = self._model.align(heard.states, prompt, [tokens], heard.frames)
        places, steps = np.array(aligned.alignments).T
        firsts = np.searchsorted(places, range(len(tokens) + 1)).clip(max=len(steps) - 1)
        times = (steps[firsts] * STEP_SECONDS).tolist()
        beliefs, phrases = np.log(np.maximum(aligned.text_token_probs, 1e-9)), []
        for first, last in self._phrases(tokens):
            is_guess = last - first >= FEWEST_JUDGED and beliefs[first:last].mean() < LEAST_LOG_PROBABILITY
            text = "" if is_guess else self._text(tokens[first:last]).replace("\ufffd", "")
            phrases.append(Phrase(times[first], times[last], text))
        edges = pairwise([0.0, *times, heard.frames * HOP / RATE])
        return phrases + [Phrase(start, end, "") for start, end in edges if end - start > SKIPPED_SECONDS]

    def knows(self, language: str) -> bool:
        return f"<|{language}|>" in self._ids and len(language) <= 3

    def _phrases(self, tokens: list[int]) -> Iterator[tuple[int, int]]:
        first = 0
        for at in range(1, len(tokens)):
            text = self._text(tokens[first:at])
            at_word = self._text(tokens[at : at + 1]).startswith(" ") or text.endswith(_WITHOUT_SPACE)
            if at_word and (_ENDS_PHRASE.search(text[-2:]) or at - first >= PHRASE_TOKENS):
                yield first, at
                first = at
        yield first, len(tokens)

    def _text(self, tokens: list[int]) -> str:
        spelled = "".join(self._pieces[token] for token in tokens)
        return spelled.translate(self._bytes).encode("latin-1").decode(errors="replace")

    def _spectrogram(self, samples: np.ndarray) -> np.ndarray:
        """Log-mel, as the model was trained on it."""
        padded = np.pad(np.pad(samples, (0, WINDOW_SECONDS * RATE - len(samples))), FFT // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, FFT)[::HOP][:-1]
        power = np.abs(np.fft.rfft(frames * np.hanning(FFT + 1)[:-1])) ** 2
        # Not `@`, which would wake a pool of threads that spin.
        logs = np.log10(np.einsum("mf,tf->mt", self._filters, power).clip(1e-10))
        return np.ascontiguousarray((logs.clip(logs.max() - 8)[None] + 4) / 4, np.float32)


def _mel_filters(count: int) -> np.ndarray:
    """Triangles on Slaney's scale, which is linear up to 1 kHz (15 mel) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))[:, None]
    hertz, low, peak, high = np.fft.rfftfreq(FFT, 1 / RATE), edges[:-2], edges[1:-1], edges[2:]
    return np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0) * 2 / (high - low)


ROLE = ModelRole(
    "speech model",
    "speech_model",
    lambda model, scheduler: model.graph.parent,
    files=("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"),
    converter="rag.models.encoders.whisper_convert",
    when_off="refuses recordings and dictation",
    on_demand=True,
    place=60,
)
