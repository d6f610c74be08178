"""Chat answers that a user has marked right or corrected, and the questions that they make."""

from collections.abc import Collection, Sequence, Set

from rag.characters import storable
from rag.errors import InvalidInput
from rag.evaluation.context import EvaluationContext
from rag.evaluation.grading import REFUSALS, readable
from rag.evaluation.types import Case, EvidenceLabel, Mark
from rag.evaluation.versions import digest
from rag.retrieval.search import MAX_QUESTION
from rag.text.language import CANNOT_ANSWER
from rag.types import Answer, Message, Turn, User
from storage.evaluations import MarkRecord

HISTORY = 4  # turns that go with a question


class Marks:
    def __init__(self, context: EvaluationContext) -> None:
        self._store = context.catalog.evaluation_marks
        self._conversations = context.conversations
        self._library = context.live.library

    def mark(
        self,
        user: User,
        conversation_id: str,
        message_id: str,
        right: bool,
        correction: str | None = None,
        should_decline: bool = False,
        expected: str | None = None,
    ) -> Mark:
        """A wrong answer becomes a question only with a correction, or if it should have declined.

        `expected` rewords a right answer, or cuts it to what matters. Its evidence stays.
        """
        _, answer = self._conversations.answer(user, conversation_id, message_id)
        correction, expected = (storable(each or "").strip() or None for each in (correction, expected))
        if right and (correction or should_decline):
            raise InvalidInput("An answer is either right or corrected, not both.")
        if correction and should_decline:
            raise InvalidInput("Give the right answer, or say that it should have declined, but not both.")
        if expected and (not right or answer.outcome in REFUSALS):
            raise InvalidInput("Only an answer that is right takes `expected`. Give a correction instead.")
        if right and not answer.answer:
            raise InvalidInput("An empty answer cannot be right. Correct it instead.")
        text = CANNOT_ANSWER if should_decline else correction or expected
        if text and len(text) > MAX_QUESTION:
            raise InvalidInput(f"An expected answer may have {MAX_QUESTION:,} characters at most.")
        record = MarkRecord(message_id, right, text, digest(answer.answer), conversation_id)
        self._store.put(message_id, right, text, record.answer_hash)
        return _mark(record)

    def unmark(self, user: User, conversation_id: str, message_id: str) -> None:
        self._conversations.answer(user, conversation_id, message_id)
        self._store.delete(message_id)

    def of(self, user: User, conversation_id: str) -> list[Mark]:
        """A correction still holds when the answer is rewritten. Another mark does not."""
        texts = {each.id: each.content for each in self._conversations.messages(user, conversation_id)}
        return [
            _mark(mark)
            for mark in self._store.where(id=conversation_id)
            if (mark.correction and not mark.is_right)
            or mark.answer_hash == digest(texts.get(mark.message_id))
        ]

    def cases(self, user: User, collection: str | None = None) -> list[Case]:
        collection_id = self._library.collection_id(user, collection)
        marks = self._store.where(owner_id=user.id, collection_id=collection_id) if collection_id else []
        names = {record.id: record.name for record in self._library.scope(user, collection)}
        present, ticked = set(names.values()), dict[str, Set[str]]()
        paths: dict[str, list[Message]] = {}
        for conversation_id in {mark.conversation_id for mark in marks}:
            marked = [mark.message_id for mark in marks if mark.conversation_id == conversation_id]
            paths |= self._conversations.leading_to(user, conversation_id, marked)
            ticked |= self._conversations.ticked(user, conversation_id, set(names))
        # Versions of a turn that ask the same are one question, and the newest mark counts.
        cases: dict[tuple[str, str], Case] = {}
        for mark in marks:
            if (path := paths.get(mark.message_id)) and (case := _case(mark, path, present)):
                if mark.message_id in ticked:
                    case.scope = sorted(names[each] for each in ticked[mark.message_id])
                if case.scope != []:  # all that it was asked of is gone
                    cases[path[-2].versions[0], case.question] = case
        return list(cases.values())


def _mark(record: MarkRecord) -> Mark:
    """To say that it should have declined is to correct it to the sentence that declines."""
    mark = Mark(message_id=record.message_id, right=record.is_right)
    if record.correction == CANNOT_ANSWER:
        mark.should_decline = True
    elif record.is_right:
        mark.expected = record.correction
    else:
        mark.correction = record.correction
    return mark


def _case(record: MarkRecord, messages: Sequence[Message], documents: Collection[str]) -> Case | None:
    """`messages` end with the marked answer."""
    mark, answer = _mark(record), messages[-1].answer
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
    if mark.should_decline:
        return case.model_copy(update={"answerable": False})
    if mark.correction:
        return case.model_copy(update={"answers": [mark.correction]})
    if not mark.right or record.answer_hash != digest(answer.answer):
        return None
    if answer.outcome in REFUSALS:
        return case.model_copy(update={"answerable": False})
    if any(source.document not in documents for source in answer.sources):
        return None
    return case.model_copy(
        update={"answers": [mark.expected or _gist(answer)], "evidence": _evidence(answer)}
    )


def _gist(answer: Answer) -> str:
    """Its short value, or its words without the file names that stand above quotes."""
    if answer.sentences and all(each.is_quote for each in answer.sentences):
        return answer.value or "\n".join(each.text for each in answer.sentences)
    return readable(answer)


def _evidence(answer: Answer) -> list[EvidenceLabel]:
    """The sentences that support it, or else the whole of each source."""
    if answer.route == "table":  # a query's result is in no passage
        return [EvidenceLabel(file=name) for name in dict.fromkeys(x.document for x in answer.sources)]
    spans = [span for each in answer.sentences if each.verdict == "supported" for span in each.evidence]
    return [
        EvidenceLabel(
            file=source.document, page=source.pages[0] if len(source.pages) == 1 else None, text=text
        )
        for source in answer.sources
        if not source.calculation  # no search would find it
        for text in dict.fromkeys([span.text for span in spans if span.n == source.n] or [source.text])
    ]
