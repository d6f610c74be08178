"""An answer as a document of the library."""

from rag.chat.conversations import Conversations
from rag.chat.transcript import ENDINGS, body, closing_fence
from rag.errors import InvalidInput
from rag.grounding.marks import without_marks
from rag.library.documents import Library
from rag.library.origins import arrival_of
from rag.library.texts import add_answer
from rag.library.uploads import Upload
from rag.text import names
from rag.text.markdown import escape
from rag.types import User


class SavedAnswers:
    def __init__(self, library: Library, conversations: Conversations) -> None:
        self._library = library
        self._conversations = conversations

    def save(
        self,
        user: User,
        conversation_id: str,
        message_id: str,
        title: str | None = None,
        collection: str | None = None,
    ) -> Upload:
        """By default under its question, in the conversation's collection."""
        question, answer = self._conversations.answer(user, conversation_id, message_id)
        if answer.outcome == "not_found" or not answer.answer.strip():
            raise InvalidInput("There is no answer to save.")
        if message_id in self._conversations.being_written(conversation_id):
            raise InvalidInput("The answer is still being written.")
        title = names.title(without_marks(title or question[: names.MAX_TITLE]), "document")
        # Its [n] marks would be taken for those of the answer that quotes it, so sources are named instead.
        highest = max((source.n for source in answer.sources), default=0)
        text = without_marks(body(answer.answer, answer.sentences), highest) + closing_fence(answer.answer)
        sources = [source for source in answer.sources if source.document_id]
        places = dict.fromkeys(escape(source.place) for source in sources)
        parts = [text, ENDINGS.get(answer.outcome), places and f"Written from: {'; '.join(places)}"]
        ids = {key for x in sources for key in (x.document_id, *(each.document_id for each in x.also_from))}
        collection = collection or self._conversations.get(user, conversation_id).collection
        markdown = "\n\n".join(part for part in parts if part)
        return add_answer(self._library, user, markdown, title, collection, sorted(ids), bool(answer.model))

    def drawing_on(self, user: User, document_id: str) -> list[str]:
        """The names of those in its collection that were written from a document, or from its members."""
        records = self._library.scope(user, self._library.document(user, document_id).collection)
        ids = {each.id for each in records if document_id in (each.id, each.parent_id)}
        arrivals = ((each.name, arrival_of(each)) for each in records)
        return [name for name, arrival in arrivals if arrival and ids.intersection(arrival.drawn_from or ())]
