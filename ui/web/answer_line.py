"""What the one line below an answer says: only what bears on whether to trust it."""

from dataclasses import dataclass, field

from rag.evaluation.types import Mark
from rag.grounding.tally import has_findings, tally
from rag.text.wording import count
from rag.tools.quotes import NOTICE
from rag.tools.quotes.asked import UNSURE
from rag.types import Answer

ENDINGS = {"truncated": "Cut short.", "refused": "Refused.", "stopped": "Stopped before the end."}
QUOTED = "Quoted without a model, not checked as an answer"
# These answers stand for all that was read, so how much that was is part of what they mean.
OF_THE_WHOLE = ("summary", "table", "compare")


@dataclass
class AnswerLine:
    verdict: str = ""  # of its sign
    ending: str = ""  # an early one
    remarks: list[str] = field(default_factory=list)
    is_fixable: bool = False


def answer_line(answer: Answer | None, mark: Mark | None = None, has_failed: bool = False) -> AnswerLine:
    """A failure, and an answer that was not found, have boxes of their own for the cause."""
    if answer is None:
        return AnswerLine()
    line = AnswerLine(is_fixable=has_findings(answer))
    if not answer.cards and (counted := tally(answer.sentences, answer.answer)):
        line.verdict = counted.verdict
        is_quoted = counted.verdict == "quoted" and NOTICE in (answer.notice or "")
        line.remarks.append(QUOTED if is_quoted else counted.line)
    if answer.outcome in ENDINGS and not has_failed:
        line.ending = ENDINGS[answer.outcome]
        if line.verdict != "contradicted":
            line.verdict = "unsupported"
    if answer.review and is_approved(answer):
        line.remarks.append("Second opinion: passed")
    if mark:
        line.remarks.append("Marked as right" if mark.right else "Marked as wrong")
    if answer.steps:
        line.remarks.append(f"Researched in {count(len(answer.steps), 'step')}")
    if answer.outcome != "not_found":
        coverage = answer.coverage if answer.route in OF_THE_WHOLE else None
        line.remarks += filter(None, [" ".join(filter(None, [notice(answer), coverage]))])
    return line


def is_approved(answer: Answer) -> bool:
    """Such a second opinion needs no more room than two words."""
    return bool(answer.review and answer.review.passed and not answer.review.issues)


def notice(answer: Answer) -> str:
    """Without what the tally and the heading of the closest passages already say."""
    return (answer.notice or "").replace(NOTICE, "").replace(UNSURE, "").strip()
