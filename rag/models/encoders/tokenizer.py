"""Text to token ids, from a model's tokenizer.json."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Encoding, Tokenizer, Truncation

WORD_MARKERS = "#▁Ġ"
# English vocabularies hold single foreign letters but next to no foreign words or syllables.
MOST_FOREIGN_PIECES_IN_ENGLISH = 0.02


PIECES_SUFFIX = ".pieces"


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


class PieceEncoding(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    attention_mask: list[int]


def build_pieces(tokenizer: Mapping[str, Any]) -> bytes:
    """A SentencePiece model from the contents of a tokenizer.json."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    if tokenizer["model"]["type"] != "Unigram":
        raise ValueError("its tokenizer is not of the Unigram kind")
    model, kinds = ModelProto(), ModelProto.SentencePiece
    special = {token["id"]: kinds.CONTROL for token in tokenizer["added_tokens"]}
    special[tokenizer["model"]["unk_id"]] = kinds.UNKNOWN
    for index, (piece, score) in enumerate(tokenizer["model"]["vocab"]):
        model.pieces.add(piece=piece, score=score, type=special.get(index, kinds.NORMAL))
    for step in tokenizer["normalizer"].get("normalizers", [tokenizer["normalizer"]]):
        if step["type"] == "Precompiled":
            model.normalizer_spec.precompiled_charsmap = base64.b64decode(step["precompiled_charsmap"])
        elif step["type"] not in ("Strip", "Replace"):  # These two tidy white space, as SentencePiece does.
            raise ValueError(f"its tokenizer's {step['type']} step is not supported")
    return model.SerializeToString()


class PieceTokenizer:
    """DeBERTa's tokenizer on SentencePiece. For its 128,000 pieces, `tokenizers` takes 145 MB."""

    def __init__(self, file: Path, window: int) -> None:
        from sentencepiece import SentencePieceProcessor

        self._model = SentencePieceProcessor(model_proto=file.read_bytes())
        self._room = window - 3
        self._start, self._end = self._model.piece_to_id(["[CLS]", "[SEP]"])
        self.english_only = is_english_vocabulary(map(self._model.id_to_piece, range(len(self._model))))

    def encode(self, text: str, second: str) -> PieceEncoding:
        """The pair, cut to the window; the longer loses its end first."""
        first, last = (self._model.encode(well_formed(part)) for part in (text, second))
        last = last[: max(self._room - len(first), self._room // 2)]
        first = [self._start, *first[: self._room - len(last)], self._end]
        ids = [*first, *last, self._end]
        return PieceEncoding(ids, [0] * len(first) + [1] * (len(last) + 1), [1] * len(ids))
