import random

import ir_measures
import pytest
from ir_measures import RR, R, nDCG
from rouge_score.rouge_scorer import RougeScorer

from rag.evaluation import figures, metrics
from rag.evaluation.types import EvidenceLabel
from rag.types import Passage


def passage(name):
    fields = {"id": name, "document_id": name, "document": name, "section": "", "text": name, "version": ""}
    return Passage(**fields, pages=[], start=0, end=1)


def test_retrieval_scores_agree_with_ir_measures():
    chance, names = random.Random(1), [f"d{n}" for n in range(20)]
    references = {
        R @ 1: "recall@1",
        R @ 5: "recall@5",
        R @ 10: "recall@10",
        RR @ 10: "mrr",
        nDCG @ 10: "ndcg",
    }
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
    chance, scorer = random.Random(2), RougeScorer(["rougeL", "rouge1"])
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
    ("answer", "gold", "agrees"),
    [
        ("It spent $1,577 million.", "$1577.00", True),
        ("It costs $120.", "$12", False),
        ("It costs $12.50.", "12", False),
        ("The margin was -3.", "3", False),
        ("The fee is $15 a night.", "The fee is $12 a night.", False),
        ("Dogs are not allowed on board.", "Dogs are allowed on board.", False),
        ("Yes, and there is no fee.", "No", False),
        ("No, there is none.", "No", True),
        ("Oslo and Bergen.", "Bergen, Oslo", True),
        ("On May 18, 1757, a year after 1756.", "May 18, 1756", False),
        ("特斯拉于1943年去世。", "1943 年", True),
        ("Anything.", "?", False),
    ],
)
def test_agreement_by_words(answer, gold, agrees):
    assert metrics.agrees(answer, gold) is agrees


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
