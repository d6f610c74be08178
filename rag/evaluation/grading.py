"""Scores an answer, and puts a miss down to reading, retrieval or generation."""

from collections.abc import Callable, Iterable, Sequence

from rag.evaluation import metrics
from rag.evaluation.evidence import is_found
from rag.evaluation.shapes import Case, Cause
from rag.evaluation.stored import Attempt, Grade
from rag.grounding.marks import without_marks
from rag.text.markdown import unescape
from rag.types import Answer, Passage

REFUSALS = ("not_found", "refused")

# The passages of the documents with these names, or of all, as they were read.
AsRead = Callable[[Sequence[str] | None], Iterable[Passage]]


def plain(answer: Answer) -> str:
    highest = max((source.n for source in answer.sources), default=0)
    return unescape(without_marks(answer.answer, highest))


def grade(
    case: Case, retrieved: Sequence[Passage], attempt: Attempt, judged: bool | None, as_read: AsRead
) -> Grade:
    scores = metrics.retrieval_scores(metrics.evidence_ranks(case.evidence, retrieved))
    answer = attempt.answer
    if attempt.error or answer is None:
        return Grade(scores=scores, error_type=attempt.error.type if attempt.error else "internal")
    refused = answer.outcome in REFUSALS
    scores |= _running(answer, attempt.waited)
    scores["wrong_refusals" if case.answerable else "right_refusals"] = float(refused)
    if case.answers:
        scores |= metrics.answer_scores("" if refused else plain(answer), case.answers)
    verdicts = [each.verdict for each in answer.sentences if each.verdict not in ("no_claim", "unchecked")]
    if verdicts and not refused:
        scores["supported"] = verdicts.count("supported") / len(verdicts)
    if judged is not None:
        scores["factuality"] = float(judged)
    correct = judged if judged is not None else _is_correct(case, answer)
    if correct is not None:
        scores["correct"] = float(correct)
    cause, reason = diagnose(case, attempt.given, refused, as_read) if correct is False else (None, None)
    return Grade(scores=scores, outcome=answer.outcome, correct=correct, cause=cause, reason=reason)


def diagnose(case: Case, given: Sequence[Passage], refused: bool, as_read: AsRead) -> tuple[Cause, str]:
    """The first layer that lost the answer."""
    if not case.answerable:
        return "generation", "The documents do not answer it, yet it was answered."
    ending = "it declined to answer" if refused else "its answer is another"
    in_vain: tuple[Cause, str] = "generation", f"The model was given the evidence, but {ending}."
    expected = [gold for gold in case.answers if not metrics.is_verdict(gold)]

    def has_answer(passages: Iterable[Passage]) -> bool:
        return any(metrics.holds(passage.text, gold) for passage in passages for gold in expected)

    if not case.evidence:
        if has_answer(given):
            return in_vain
        if has_answer(as_read(case.scope)):
            return "retrieval", "The expected answer is in the documents, but not in the passages given."
        return "unknown", "It has no evidence, and the expected words are nowhere in the text that was read."

    files = list({label.file for label in case.evidence})
    missing = [label for label in case.evidence if not is_found(label, given)]
    if len(missing) < len(case.evidence) and has_answer(each for each in given if each.document in files):
        return in_vain
    read = list(as_read(files))
    if any(not is_found(label, read) for label in missing):
        return "reading", "The evidence is not in the text that was read from its file."
    if missing:
        return "retrieval", "The evidence was read, but was not among the passages given."
    if not any(label.text for label in case.evidence) and has_answer(read):
        return "retrieval", "The right file was found, but not the passage with the answer."
    return in_vain


def _is_correct(case: Case, answer: Answer) -> bool | None:
    if answer.outcome in REFUSALS or not case.answerable:
        return (answer.outcome in REFUSALS) != case.answerable
    if case.answers:
        return any(metrics.agrees(plain(answer), gold) for gold in case.answers)
    return any(is_found(label, answer.sources) for label in case.evidence) if case.evidence else None


def _running(answer: Answer, waited: int) -> dict[str, float]:
    scores = {
        f"{stage}_seconds": max(answer.timings[stage] - waited, 0)
        for stage in ("first_token", "total")
        if stage in answer.timings
    }
    asked_a_model = bool(answer.model and answer.trace.prompt)
    return scores | {name: float(tokens or 0) for name, tokens in answer.usage if tokens or not asked_a_model}
