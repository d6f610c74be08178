"""Chat answers that a user has marked right or corrected, and the questions that they make."""

from collections.abc import Collection, Sequence

from rag.errors import InvalidInput
from rag.evaluation.context import EvaluationContext
from rag.evaluation.grading import REFUSALS, plain
from rag.evaluation.types import Case, EvidenceLabel, Mark
from rag.evaluation.versions import digest
from rag.retrieval.search import MAX_QUESTION
from rag.types import Answer, Message, Turn, User
from storage.evaluations import MarkRecord

HISTORY = 4  # turns that go with a question


class Marks:
    def __init__(self, context: EvaluationContext) -> None:
        self._store = context.catalog.evaluation_marks
        self._conversations = context.conversations
        self._library = context.live.library

    def mark(
        self, user: User, conversation_id: str, message_id: str, right: bool, correction: str | None = None
    ) -> Mark:
        """A wrong answer becomes a question only with a correction."""
        _, answer = self._conversations.answer(user, conversation_id, message_id)
        correction = (correction or "").strip().encode(errors="replace").decode() or None
        if right and correction:
            raise InvalidInput("An answer is either right or corrected, not both.")
        if right and not answer.answer:
            raise InvalidInput("An empty answer cannot be right. Correct it instead.")
        if correction and len(correction) > MAX_QUESTION:
            raise InvalidInput(f"A correction may have {MAX_QUESTION:,} characters at most.")
        self._store.put(message_id, right, correction, digest(answer.answer))
        return Mark(message_id=message_id, right=right, correction=correction)

    def unmark(self, user: User, conversation_id: str, message_id: str) -> None:
        self._conversations.answer(user, conversation_id, message_id)
        self._store.delete(message_id)

    def of(self, user: User, conversation_id: str) -> list[Mark]:
        """A correction still holds when the answer is rewritten. A bare mark does not."""
        texts = {each.id: each.content for each in self._conversations.messages(user, conversation_id)}
        return [
            Mark(message_id=mark.message_id, right=mark.is_right, correction=mark.correction)
            for mark in self._store.where(id=conversation_id)
            if mark.correction or mark.answer_hash == digest(texts.get(mark.message_id))
        ]

    def cases(self, user: User, collection: str | None = None) -> list[Case]:
        collection_id = self._library.collection_id(user, collection)
        marks = self._store.where(owner_id=user.id, collection_id=collection_id) if collection_id else []
        names = {record.name for record in self._library.scope(user, collection)}
        paths: dict[str, list[Message]] = {}
        for conversation_id in {mark.conversation_id for mark in marks}:
            marked = [mark.message_id for mark in marks if mark.conversation_id == conversation_id]
            paths |= self._conversations.leading_to(user, conversation_id, marked)
        # Versions of a turn that ask the same are one question, and the newest mark counts.
        cases: dict[tuple[str, str], Case] = {}
        for mark in marks:
            if (path := paths.get(mark.message_id)) and (case := _case(mark, path, names)):
                cases[path[-2].versions[0], case.question] = case
        return list(cases.values())


def _case(mark: MarkRecord, messages: Sequence[Message], documents: Collection[str]) -> Case | None:
    """`messages` end with the marked answer."""
    answer = messages[-1].answer
    if answer is None:
        return None
    earlier = messages[:-2][-HISTORY:]
    if any(source.document not in documents for each in earlier for source in each.sources):
        return None
    case = Case(
        id=f"chat-{mark.message_id[:8]}",
        question=messages[-2].content,
        history=[Turn(role=each.role, content=each.content) for each in earlier],
        origin="marked",
    )
    if mark.correction:
        return case.model_copy(update={"answers": [mark.correction]})
    if not mark.is_right or mark.answer_hash != digest(answer.answer):
        return None
    if answer.outcome in REFUSALS:
        return case.model_copy(update={"answerable": False})
    if any(source.document not in documents for source in answer.sources):
        return None
    return case.model_copy(update={"answers": [plain(answer)], "evidence": _evidence(answer)})


def _evidence(answer: Answer) -> list[EvidenceLabel]:
    """The sentences that support it, or else the whole of each source."""
    spans = [span for each in answer.sentences if each.verdict == "supported" for span in each.evidence]
    return [
        EvidenceLabel(
            file=source.document, page=source.pages[0] if len(source.pages) == 1 else None, text=text
        )
        for source in answer.sources
        if not source.calculation  # no search would find it
        for text in dict.fromkeys([span.text for span in spans if span.n == source.n] or [source.text])
    ]
