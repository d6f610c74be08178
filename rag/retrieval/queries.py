"""What is searched for a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.retrieval.follow_ups import earlier_questions, leans_on_history, with_subject
from rag.types import Turn

MOST_SUBQUESTIONS = 4

_ASKS = r"(?:what|which|who|whom|whose|when|where|why|how|was|wer|wann|wo|wie|warum|welche\w?)\b"
_BETWEEN = re.compile(
    rf"(?<=[?？])\s*(?:(?:and|also)\b,? )?(?=\S)|(?:,? and|,? und|;|,) (?:also )?(?={_ASKS})", re.I
)
_OPENS = re.compile(rf"\W*(?:\w+ )?{_ASKS}", re.IGNORECASE)
_RELATIVE = re.compile(
    r"(?:which|who|whom|whose|where|when|was) (?!(?:is|are|was|were|do|does|did|can|will)\b)", re.I
)


@dataclass(frozen=True)
class Queries:
    own: str  # as it was asked
    whole: str  # the question, with what a follow-up refers to
    weighted: tuple[tuple[str, float], ...]  # `whole` first; the user's own words are always among them

    @property
    def earlier(self) -> str:
        """The questions that it leans on, if it is a follow-up."""
        return self.whole.removesuffix(self.own).strip()


def plan_queries(question: str, history: Sequence[Turn] = (), extra: Sequence[str] = ()) -> Queries:
    """`extra` are further wordings, such as a model's."""
    whole = with_subject(question, history)
    weighted = {whole: 1.0, question: 1.0}
    if earlier := earlier_questions(history):
        if not leans_on_history(question):
            # Too light to outweigh a new topic, but enough to choose among its passages.
            weighted[f"{earlier[0]} {question}"] = 0.5
        weighted.setdefault(" ".join(earlier), 0.3)
    for wording in extra:
        weighted.setdefault(wording, 1.0 / len(extra))
    return Queries(question, whole, tuple(weighted.items()))


def plan_parts(question: str, history: Sequence[Turn] = (), extra: Sequence[str] = ()) -> tuple[Queries, ...]:
    """A plan for each thing that is asked. A later part may lean on an earlier one."""
    first, *others = parts = split_question(question)
    plans = [plan_queries(first, history, extra)]
    for place, part in enumerate(others, start=1):
        earlier = [*history, *(Turn(role="user", content=each) for each in parts[:place])]
        plans.append(plan_queries(part, earlier))
    return tuple(plans)


def split_question(question: str) -> list[str]:
    """The parts, or the question alone. Every part must itself ask something."""
    parts, start = [], 0
    for gap in _BETWEEN.finditer(question):
        if gap[0].strip() == "," and _RELATIVE.match(question, gap.end()):
            continue  # "the bridge, which opened in May"
        if question.startswith("was ", gap.end()) and "und" not in gap[0] and gap[0].strip():
            continue  # English, not German
        parts.append(question[start : gap.start()].strip())
        start = gap.end()
    parts.append(question[start:].strip())
    asks = all((_OPENS.match(part) or part.endswith(("?", "？"))) and len(part) > 10 for part in parts)
    return parts if asks and len(parts) <= MOST_SUBQUESTIONS else [question]
