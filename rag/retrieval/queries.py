"""What is searched for a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.retrieval.follow_ups import earlier_questions, leans_on_history, with_subject
from rag.retrieval.subquestions import split_question
from rag.types import Turn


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
