"""Made-up documents, whose words and vectors are spread like those of real ones.

Each topic starts from a real passage and its real vector, so a real question finds near neighbours,
and its words point the same way as its meaning.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rag.models.encoders.embedder import Embedder
from rag.types import About

WORDS_A_SENTENCE, SENTENCES_A_PASSAGE = 18, 6
SENTENCES_A_SEED = 100
OWN_WORDS = 0.3  # the share of a sentence that is its seed's; the rest follows the whole text
PASSAGES_A_TOPIC, TOPICS_A_DOCUMENT = 100, 5
DIRECTIONS = 12  # in which a topic's passages differ most: real neighbourhoods have 10 to 12
# The parts of a vector, fitted to the neighbours' similarities and the spectrum of MiniLM's.
SEED, TOPIC, DOCUMENT, LOCAL, NOISE, EVEN_NOISE = 0.9, 0.3, 0.3, 0.6, 0.35, 0.28
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "ar", "en")]
KINDS = ("annual report", "contract", "email", "article", None)


class MadeUp(NamedTuple):
    name: str
    about: About
    texts: list[str]
    vectors: np.ndarray


class Writer:
    def __init__(self, words: Sequence[str], embedder: Embedder, passages: int) -> None:
        """`words` are those of a real text, in order."""
        self._chance = np.random.default_rng(0)
        length = WORDS_A_SENTENCE * SENTENCES_A_PASSAGE
        self._seeds = [words[at : at + length] for at in range(0, len(words), length)]
        self._sentences = [self._sentences_like(seed, words) for seed in self._seeds]
        real = embedder.embed_passages([" ".join(seed) for seed in self._seeds])
        mean = real.mean(axis=0)
        self._spread = (real - mean) / np.float32(np.sqrt(len(real)))
        topics = max(passages // PASSAGES_A_TOPIC, TOPICS_A_DOCUMENT)
        self._seed_of = self._chance.permutation(max(topics, len(real)))[:topics] % len(real)
        self._centres = SEED * real[self._seed_of] + TOPIC * self._offsets(topics)
        self._pool = self._offsets(4096)  # drawing from it is far quicker than making each anew
        self._directions = self._chance.integers(len(self._pool), size=(topics, DIRECTIONS))

    def documents(self, count: int, passages: int) -> Iterator[MadeUp]:
        for number in range(count):
            yield self._document(number, passages // count + (number < passages % count))

    def _document(self, number: int, size: int) -> MadeUp:
        chance = self._chance
        own = chance.integers(len(self._centres), size=TOPICS_A_DOCUMENT)
        topics = own[np.arange(size) * TOPICS_A_DOCUMENT // size]
        weights = self._normal(size, 1, DIRECTIONS) / np.float32(np.sqrt(DIRECTIONS))
        noise = self._pool[chance.integers(len(self._pool), size=size + 1)]
        dimension = noise.shape[1]
        vectors = self._centres[topics] + DOCUMENT * noise[0] + NOISE * noise[1:]
        vectors += LOCAL * (weights @ self._pool[self._directions[topics]])[:, 0]
        vectors += self._normal(size, dimension) * np.float32(EVEN_NOISE / np.sqrt(dimension))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

        company, year = f"{_word(number // 4 + 10_000).title()} Holdings", 2020 + number % 4
        picks = chance.integers(SENTENCES_A_SEED, size=(size, SENTENCES_A_PASSAGE)).tolist()
        rare = (chance.zipf(1.2, size) % 2_000_000 + 100).tolist()  # a vocabulary grows with its library
        texts = [
            " ".join([*map(self._sentences[seed].__getitem__, some), f"See {_word(word).title()}."])
            for seed, some, word in zip(self._seed_of[topics].tolist(), picks, rare, strict=True)
        ]
        kind = KINDS[number // 4 % len(KINDS)]
        title = f"{company} {kind or 'notes'} {year}"
        texts[0] = f"{title}. {texts[0]}"
        period = f"FY{year}" if kind == "annual report" else None
        about = About(
            title=title, kind=kind, names=[company], date=f"{year}-12-31", period=period, language="en"
        )
        return MadeUp(f"{number // 200:03}/{title}.txt", about, texts, vectors)

    def _sentences_like(self, seed: Sequence[str], words: Sequence[str]) -> list[str]:
        draws = self._chance.random((SENTENCES_A_SEED, WORDS_A_SENTENCE, 2)).tolist()

        def word(source: float, place: float) -> str:
            among = seed if source < OWN_WORDS else words
            return among[int(place * len(among))]

        return [" ".join(word(*draw) for draw in sentence).capitalize() + "." for sentence in draws]

    def _offsets(self, count: int) -> np.ndarray:
        """With the covariance of the real vectors."""
        return self._normal(count, len(self._spread)) @ self._spread

    def _normal(self, *shape: int) -> np.ndarray:
        return self._chance.standard_normal(shape, dtype=np.float32)


def _word(number: int) -> str:
    word = ""
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word
