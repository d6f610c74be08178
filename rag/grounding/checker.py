"""Gives a sentence its verdict against some passages."""

from collections.abc import Sequence

from rag.encoders.loader import Encoders
from rag.grounding.claims import claim_in
from rag.grounding.evidence import Search, spans_of
from rag.grounding.judgement import Judgement

NOT_CHECKED = "This sentence has not been checked."


class Checker:
    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def check(
        self, sentence: str, passages: Sequence[str], cited: Sequence[int] = (), question: str = ""
    ) -> Judgement:
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")
        search = Search(claim, passages, cited)
        for piece in search.ranked():
            if piece.words == search.words:
                return Judgement("supported", 1.0, None, (piece.span,), 1.0)
        return self.nearest(sentence, passages, cited)

    def nearest(
        self, sentence: str, passages: Sequence[str], cited: Sequence[int] = (), reason: str = NOT_CHECKED
    ) -> Judgement:
        """By words alone, so it is quick and never a pass."""
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")
        search = Search(claim, passages, cited)
        evidence = search.cover()
        return Judgement("unchecked", None, reason, spans_of(evidence), search.overlap(evidence))
