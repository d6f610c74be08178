"""A clause's words as the names of features."""

from itertools import pairwise

from rag.text.words import FUNCTION_WORDS, stems, tokens

STEM = 6  # letters, so that "compete", "competitor" and "competitive" are one
REACH = 6  # words between the two of a pair
LONGEST = 250  # words
WORD_WORTH = 2  # beside a pair


def roots(text: str) -> list[str]:
    """Of the words that carry meaning."""
    return [root for root, is_telling in _roots(text) if is_telling]


def of_sentence(text: str) -> dict[str, float]:
    """Its words, its phrases of two, and pairs of words that stand near each other in any order."""
    found = _roots(text)[:LONGEST]
    words, telling = [root for root, _ in found], [root for root, is_telling in found if is_telling]
    near = (
        f"{min(word, other)} & {max(word, other)}"
        for place, word in enumerate(telling)
        for other in telling[place + 1 : place + 1 + REACH]
    )
    names = {*words, *map(" ".join, pairwise(words)), *near}
    worth = (len(names) + 10) ** -0.25  # a long sentence may hold a clause among other things
    return {name: worth if " " in name else WORD_WORTH * worth for name in names}


def _roots(text: str) -> list[tuple[str, bool]]:
    words = ["0" if word[0].isdigit() else word for word in tokens(text.replace("%", " percent "))]
    return [
        (stem[:STEM], word == "may" or word not in FUNCTION_WORDS)
        for word, stem in zip(words, stems(words), strict=True)
    ]
