"""Text to token ids, from a model's tokenizer.json."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizers import Encoding, Tokenizer, Truncation

WORD_MARKERS = "#▁Ġ"
# English vocabularies hold single foreign letters but next to no foreign words or syllables.
MOST_FOREIGN_PIECES_IN_ENGLISH = 0.02


class TextTokenizer:
    """Never pads, and reads "[SEP]" in a text as ordinary characters."""

    def __init__(self, file: Path, window: int) -> None:
        self._tokenizer = Tokenizer.from_file(file).compile()
        self._truncation = Truncation(max_length=window)
        self.english_only = is_english_vocabulary(self._tokenizer.get_vocab())

    def count(self, texts: Sequence[str]) -> list[int]:
        """Whole lengths, without special tokens."""
        encodings = self._tokenizer.encode_batch(
            [well_formed(text) for text in texts],
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(map(len, encodings))

    def encode(self, text: str, second: str | None = None) -> Encoding:
        """One text or a pair, cut to the window; of a pair, the longer loses its end first."""
        return self._tokenizer.encode(
            well_formed(text) if second is None else (well_formed(text), well_formed(second)),
            encode_special_tokens=True,
            padding=None,
            truncation=self._truncation,
        )


def is_english_vocabulary(pieces: Iterable[str]) -> bool:
    bare = (piece.lstrip(WORD_MARKERS) for piece in pieces)
    foreign = [len(piece) > 1 and not piece.isascii() for piece in bare]
    return sum(foreign) < MOST_FOREIGN_PIECES_IN_ENGLISH * len(foreign)


def well_formed(text: str) -> str:
    # JSON and PDFs can yield lone surrogates, which the tokenizer refuses.
    return text.encode(errors="replace").decode()
