import importlib
import os
import random

import pytest

from rag.evaluation import figures, metrics
from rag.evaluation.types import EvidenceLabel
from rag.types import Passage


def reference(name):
    """A module of the `reference` extra."""
    required = os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1"
    return (importlib.import_module if required else pytest.importorskip)(name)


def passage(name):
    fields = {"id": name, "document_id": name, "document": name, "section": "", "text": name, "version": ""}
    return Passage(**fields, pages=[], start=0, end=1)


def test_retrieval_scores_agree_with_ir_measures():
    chance, names = random.Random(1), [f"d{n}" for n in range(20)]
    ir_measures = reference("ir_measures")
    names_by_theirs = {f"R@{n}": f"recall@{n}" for n in (1, 5, 10)} | {"RR@10": "mrr", "nDCG@10": "ndcg"}
    references = {ir_measures.parse_measure(theirs): name for theirs, name in names_by_theirs.items()}
    qrels, ranking, ours = {}, {}, {}
    for query in map(str, range(100)):
        relevant, found = (
            chance.sample(names, chance.randint(1, 12)),
            chance.sample(names, chance.randint(1, 15)),
        )
        qrels[query] = dict.fromkeys(relevant, 1)
        ranking[query] = {name: 100.0 - rank for rank, name in enumerate(found)}
        ranks = metrics.evidence_ranks(
            [EvidenceLabel(file=name) for name in relevant], [*map(passage, found)]
        )
        ours[query] = metrics.retrieval_scores(ranks)
    theirs = list(ir_measures.iter_calc(list(references), qrels, ranking))
    assert len(theirs) == 500
    for each in theirs:
        assert ours[each.query_id][references[each.measure]] == pytest.approx(each.value)


def test_rouge_l_and_f1_agree_with_rouge_score():
    chance, scorer = random.Random(2), reference("rouge_score.rouge_scorer").RougeScorer(["rougeL", "rouge1"])
    words = ["Fee", "fee,", "is", "12", "night.", "(boats)", "not", "harbour's"]
    for _ in range(200):
        answer, gold = (" ".join(chance.choices(words, k=chance.randint(1, 12))) for _ in range(2))
        theirs = scorer.score(gold, answer)
        assert metrics.rouge_l(answer, gold) == pytest.approx(theirs["rougeL"].fmeasure)
        assert metrics.f1(answer, gold) == pytest.approx(theirs["rouge1"].fmeasure)


def test_exact_match_ignores_case_articles_and_punctuation():
    assert metrics.answer_scores("The Harbour!", ["port", "harbour"])["exact_match"] == 1
    assert metrics.answer_scores("The harbour office", ["harbour"])["exact_match"] == 0


@pytest.mark.parametrize(
    ("evidence", "is_found"), [("$12", True), ("a night", True), ("$1", False), ("moor", False), ("%", False)]
)
def test_short_evidence_is_found_as_whole_words(evidence, is_found):
    read = passage("a").model_copy(update={"text": "A mooring costs $12 a night."})
    assert metrics.is_found(EvidenceLabel(file="a", text=evidence), [read]) is is_found


def test_a_median_row_shows_the_difference_of_the_medians():
    before, after = [1.0] * 30, [0.5] * 29 + [100.0]  # the mean rises
    pairs = [({"total_seconds": old}, {"total_seconds": new}) for old, new in zip(before, after, strict=True)]
    (difference,) = figures.differences(pairs)
    assert difference.change == pytest.approx(-0.5) and difference.text.startswith("−0.50 s")
    assert difference.verdict == "better"


def test_shared_words_are_never_called_better():
    assert figures.differences([({"f1": 0.1, "exact_match": 0}, {"f1": 0.9, "exact_match": 1})] * 30) == []


def test_a_shares_interval_is_wilsons():
    assert figures.share([1] * 8 + [0] * 2) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "verdict"),
    [
        (3, 0, 0, "unclear"),
        (6, 3, 40, "unclear"),
        (12, 1, 30, "better"),
        (1, 12, 30, "worse"),
        (0, 0, 9, "unclear"),
    ],
)
def test_noise_is_not_called_a_win(wins, losses, ties, verdict):
    right, wrong = {"correct": 1.0}, {"correct": 0.0}
    pairs = [(wrong, right)] * wins + [(right, wrong)] * losses + [(right, right)] * ties
    assert [each.verdict for each in figures.differences(pairs)] == [verdict]
