"""Finds the words with which a question names rows and columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from rag.figures.cells import Heading
from rag.figures.operations import fitted
from rag.figures.words import key_of, words_of
from rag.retrieval.ranking import Scorer
from rag.text.words import FUNCTION_WORDS, stems

MISSING, EXTRA = 0.4, 0.6  # the worth of a label's word that is not said, and of a sub-heading's that is
SAME_MEANING, CLEARLY_NEARER = 0.78, 0.04  # cosines
RELEVANT = -2.0  # a logit
MOST_WORDS = 30
_PLAIN = key_of("total net consolidated")


@dataclass(frozen=True)
class Mention:
    headings: tuple[Heading, ...]  # that fit equally well
    places: frozenset[int]
    score: float
    is_whole: bool = True


def mentions(
    words: Sequence[str],
    headings: Iterable[Heading],
    taken: Collection[int] = (),
    aliases: Callable[[Heading], Sequence[tuple[str, ...]]] = lambda heading: (),
    in_part: bool = False,
    only_whole: bool = False,
) -> list[Mention]:
    """The best first. No word belongs to two of them. With `in_part`, any word of a name will do."""
    stemmed, found, used = stems(list(words)), list[Mention](), set(taken)
    names = [(each, key) for each in headings for key in (each.key, *aliases(each)) if set(key) & {*stemmed}]
    names = [(each, key) for each, key in names if not only_whole or set(key) <= {*stemmed}]
    while options := [x for each, key in names if (x := _best(words, stemmed, each, key, used, in_part))]:
        best = max(options, key=lambda each: each.score)
        equal = [x.headings[0] for x in options if x.places == best.places and x.score > best.score - 0.01]
        found.append(Mention(tuple(dict.fromkeys(equal)), best.places, best.score, best.is_whole))
        used |= best.places
    return found


def _best(
    words: Sequence[str],
    stemmed: Sequence[str],
    heading: Heading,
    key: tuple[str, ...],
    used: Collection[int],
    in_part: bool,
) -> Mention | None:
    best, has_and = None, "and" in words_of(heading.text)
    for start in (at for at, stem in enumerate(stemmed) if stem in key or stem in heading.extras):
        said: list[str] = []
        for at in range(start, min(start + MOST_WORDS, len(words))):
            stem = stemmed[at]
            if at in used or (words[at] == "and" and not has_and):
                break
            if words[at] in FUNCTION_WORDS or (stem in said and has_and):
                continue
            if stem in said or not (stem in key or stem in heading.extras):
                break
            said.append(stem)
            own = [each for each in said if each in key]
            is_whole = len(own) == len(key)
            is_loose_end = any(x in fitted().asking and x not in key for x in (said[0], stem))
            if not own or is_loose_end or not (is_whole or in_part or _is_enough(own, key)):
                continue
            score = len(own) + EXTRA * (len(said) - len(own)) - MISSING * (len(key) - len(own)) ** 0.5
            score -= 0.1 * (own != [each for each in key if each in own]) + 0.2 * (key != heading.key)
            if best is None or score > best.score:
                best = Mention((heading,), frozenset(range(start, at + 1)), score, is_whole)
    return best


def _is_enough(said: Sequence[str], key: tuple[str, ...]) -> bool:
    """A label's end may be left out, but "revenue" is neither "deferred revenue" nor "cost of revenue"."""
    first = next((each for each in key if each not in _PLAIN), key[0])
    if first not in said or fitted().asking.issuperset(said):
        return False
    return 2 * len(said) >= len(key) or (len(said) > 1 and tuple(said) == key[: len(said)])


@dataclass(frozen=True)
class Judges:
    closeness: Scorer  # the embedder's cosines
    relevance: Scorer  # the cross-encoder's logits

    def meant(self, words: Sequence[str], places: Sequence[int], rows: Sequence[Heading]) -> Mention | None:
        """The one row that says in other words what stands at these places."""
        span = range(min(places), max(places) + 1)
        said = " ".join(words[at] for at in span)
        cosines = self.closeness(said, [each.text for each in rows])
        best, second, *_ = sorted([*cosines, 0], reverse=True)
        if best < SAME_MEANING or best - second < CLEARLY_NEARER:
            return None
        row, own = rows[cosines.index(best)], set(key_of(said))
        # Both models find "short-term debt" very like "long-term debt".
        is_sibling = own & set(row.key) and own - set(row.key)
        if is_sibling or self.relevance(said, [row.text])[0] < RELEVANT:
            return None
        return Mention((row,), frozenset(span), best / 2, is_whole=False)
