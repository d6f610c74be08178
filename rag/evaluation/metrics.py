"""The measures of one question's retrieval and answer."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from rag.evaluation.types import EvidenceLabel
from rag.types import Passage

DEPTH = 10
CUTS = (1, 5, DEPTH)

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_WORD = re.compile(rf"(?:(?<!\S)-)?\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_ARTICLES = {"a", "an", "the"}

RUN = 12  # letters; runs of them match whatever the spacing, punctuation and cuts between passages
ENOUGH_RUNS = 300  # of a long span; of a short one, half


def is_found(label: EvidenceLabel, passages: Sequence[Passage]) -> bool:
    there = [
        passage.text
        for passage in passages
        if passage.document == label.file and (label.page is None or label.page in passage.pages)
    ]
    if not (there and label.text):
        return bool(there)
    if not (wanted := _runs(label.text)):  # as whole words, or "$12" would be found in "$120"
        return any(_has_words(text, label.text) for text in there)
    missing = wanted.difference(*map(_runs, there))
    return len(wanted) - len(missing) >= min(ENOUGH_RUNS, len(wanted) / 2)


def _runs(text: str) -> set[str]:
    bare = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
    return {bare[start : start + RUN] for start in range(len(bare) - RUN + 1)}


def _has_words(text: str, phrase: str) -> bool:
    wanted = " ".join(words(phrase))
    return f" {wanted} " in f" {' '.join(words(text))} " if wanted else phrase.strip() in text


def evidence_ranks(labels: Sequence[EvidenceLabel], passages: Sequence[Passage]) -> list[int | None]:
    """For each label, how many of the first passages it takes to hold it."""
    depths = range(1, min(len(passages), DEPTH) + 1)
    return [next((depth for depth in depths if is_found(label, passages[:depth])), None) for label in labels]


def retrieval_scores(ranks: Sequence[int | None]) -> dict[str, float]:
    """For nDCG, labels that one passage holds count once, so that a perfect ranking scores 1."""
    if not ranks:
        return {}
    found = [rank for rank in ranks if rank]
    relevant = min(len(set(found)) + len(ranks) - len(found), DEPTH)
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, relevant + 1))
    return {f"recall@{cut}": sum(rank <= cut for rank in found) / len(ranks) for cut in CUTS} | {
        "mrr": 1 / min(found) if found else 0.0,
        "ndcg": sum(1 / math.log2(rank + 1) for rank in set(found)) / ideal,
    }


def answer_scores(answer: str, expected: Sequence[str]) -> dict[str, float]:
    """Each against the expected answer that suits it best."""
    return {
        "exact_match": float(any(words(answer) == words(gold) for gold in expected)),
        "f1": max(f1(answer, gold) for gold in expected),
        "rouge_l": max(rouge_l(answer, gold) for gold in expected),
    }


def words(text: str) -> list[str]:
    """Without case, punctuation or articles. 1,577.00 is 1577."""
    found = _WORD.findall(_THOUSANDS.sub("", _folded(text)))
    found = [word.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(word) else word for word in found]
    return [word for word in found if word not in _ARTICLES] or found


def f1(answer: str, gold: str) -> float:
    given, wanted = words(answer), words(gold)
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def rouge_l(answer: str, gold: str) -> float:
    given, wanted = _PIECE.findall(_folded(answer)), _PIECE.findall(_folded(gold))
    longest = [0] * (len(wanted) + 1)
    for word in given:
        before, longest = longest, [0]
        for place, other in enumerate(wanted):
            longest.append(before[place] + 1 if word == other else max(before[place + 1], longest[place]))
    return 2 * longest[-1] / (len(given) + len(wanted)) if longest[-1] else 0.0


def holds(text: str, gold: str) -> bool:
    """The text has the expected words in a row, or each item of an expected list."""
    given = f" {' '.join(words(text))} "
    items = [" ".join(words(item)) for item in gold.split(", ")]
    is_list = len(items) > 1 and not any(item.isdigit() for item in items)  # a date has commas too
    return all(item and f" {item} " in given for item in (items if is_list else [" ".join(words(gold))]))


def is_verdict(gold: str) -> bool:
    return words(gold) in (["yes"], ["no"])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
