"""Reads the labelled requests, and makes variants of them to fit to."""

import hashlib
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_lowercase

from rag.retrieval.intents import OUTSIDE, POINT, SMALL_TALK, SUBJECT

HERE = Path(__file__).parent
SLOT = re.compile(r"<(\w+)>")
OPEN_SLOTS = ("doc", "docs", "topic", "point", "name", "pair", "place", "word", "proper")


@dataclass(frozen=True)
class Labelled:
    marked: str  # with [subject] and {point}
    kind: str
    language: str
    is_starred: bool = False

    @property
    def needs_writing(self) -> bool:
        return self.is_starred or self.kind == "reword"

    @property
    def text(self) -> str:
        return re.sub(r"[][{}]", "", self.marked)

    @property
    def subject(self) -> str:
        return "".join(re.findall(r"\[(.*?)]", self.marked))

    @property
    def points(self) -> tuple[str, ...]:
        return tuple(re.findall(r"{(.*?)}", self.marked))

    def parts(self) -> list[int]:
        """What each character of the text is part of."""
        pieces = re.split(r"(\[.*?]|{.*?})", self.marked)
        kinds = {"[": SUBJECT, "{": POINT}
        return [kinds.get(piece[:1], OUTSIDE) for piece in pieces for char in piece if char not in "[]{}"]


def read(name: str) -> list[Labelled]:
    found, kind, language = [], "", ""
    for line in (HERE / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            kind, language = line.split()[1:]
        elif line and not line.startswith("//"):
            found += [Labelled(x.removeprefix("*"), kind, language, x[0] == "*") for x in line.split(" | ")]
    return found


def digest() -> str:
    """Of all that the weights are fitted to."""
    names = "examples.txt", "writing.txt", "cards.txt", "surveys.txt", "fillers.txt"
    labelled = [each for name in names for each in read(name)]
    return hashlib.sha256(repr(labelled).encode()).hexdigest()


class Variants:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._fillers: dict[tuple[str, str], list[str]] = {}
        for each in read("fillers.txt"):
            self._fillers.setdefault((each.kind, each.language), []).append(each.marked)

    def of(self, example: Labelled, count: int) -> Iterator[Labelled]:
        """The first is plain. The others may have chatter around them, and typos."""
        for place in range(count):
            text = SLOT.sub(lambda slot: self._filler(slot[1], example.language), example.marked)
            if place and example.kind not in SMALL_TALK and example.language != "other":
                gap = "" if example.language == "zh" else " "
                if self._random.random() < 0.4:
                    text = self._filler("before", example.language) + gap + text
                if self._random.random() < 0.3:
                    after = self._filler("after", example.language)
                    text = text.rstrip("?.") + (gap if after[0].isalpha() else "") + after
            if place and self._random.random() < 0.25:
                text = self._misspelt(text)
            if place and self._random.random() < 0.3:
                text = self._random.choice([text.lower().replace("'", ""), text[0].upper() + text[1:]])
            yield replace(example, marked=text)

    def _filler(self, slot: str, language: str) -> str:
        chosen = self._random.choice(self._fillers[slot, language])
        words = SLOT.sub(lambda inner: self._filler(inner[1], language), chosen).split(" ")
        # Most of what people ask about is in no example.
        if slot in OPEN_SLOTS and self._random.random() < 0.3:
            place = self._random.randrange(len(words))
            if len(words[place]) > 4:
                words[place] = "".join(self._random.choices(ascii_lowercase, k=6))
        return " ".join(words)

    def _misspelt(self, text: str) -> str:
        places = [found.start() for found in re.finditer(r"(?<=[a-z]{2})(?=[a-z]{3})", text)]
        if not places:
            return text
        at = self._random.choice(places)
        slip = self._random.choice([text[at + 1], text[at + 1] + text[at], text[at] + text[at : at + 2]])
        return text[:at] + slip + text[at + 2 :]
