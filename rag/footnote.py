"""Footnote for Python programs."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from rag.chat.engine import ChatEngine
from rag.errors import InvalidInput, ReadError, Unavailable
from rag.events import Event
from rag.footnote_grids import FootnoteGrids
from rag.library.files import find_files, is_address
from rag.library.ingestion.transformations import Transformation
from rag.library.intake import from_path
from rag.library.links.addresses import LinkFailed, LinkRefused
from rag.library.texts import add_text
from rag.pictures import gallery
from rag.retrieval.search import DEFAULT_SIZE
from rag.services import Services
from rag.settings import Settings
from rag.tools.cards import request_for
from rag.tools.cards.anki import to_anki
from rag.tools.cards.marking import is_right
from rag.tools.search import search
from rag.types import (
    LOCAL_USER,
    Answer,
    Card,
    Checked,
    CheckRequest,
    Document,
    Draft,
    Filters,
    Picture,
    Question,
    Route,
    ScoredPassage,
    SearchMode,
    Sentence,
    Wait,
)
from storage.errors import StorageError

POLL_SECONDS = 0.05

T = TypeVar("T", bound=BaseModel)


class Footnote:
    """A library of documents. It owns the data folder until it is closed, so use it in a `with` block.

    `documents` holds names or ids, and `None` means all. `file_types` holds endings such as "pdf", and
    `added_from` and `added_to` are days of upload. Without `settings`, the environment is read.

    `transformations` are LlamaIndex `TransformComponent`s, or functions from nodes to nodes. They run on each
    document's passages, before those are stored and embedded.
    """

    def __init__(
        self, settings: Settings | None = None, *, transformations: Sequence[Transformation] = ()
    ) -> None:
        self._transforms = bool(transformations)
        try:
            self._services = Services(settings or Settings.from_env(), transformations=transformations)
        except StorageError as error:
            raise Unavailable(str(error)) from error
        self.grids = FootnoteGrids(self._services)

    def ingest(self, *paths: Path | str, collection: str | None = None) -> list[Document]:
        """Add files, folders and web addresses, and wait until each is `ready` or has `failed`."""
        added, unopened = [], []
        files = find_files(path for path in paths if not is_address(path))
        for url in map(str, filter(is_address, paths)):
            try:
                added.append(self._services.links.add(LOCAL_USER, url, collection))
            except (LinkRefused, LinkFailed) as error:
                where = self._services.library.collection_name(collection)
                unopened.append(
                    Document(id="", name=url, collection=where, status="failed", error=error.message)
                )
        incoming = [from_path(name, path) for name, path in files.items()]
        outcomes = self._services.library.add_all(LOCAL_USER, incoming, collection) if files else []
        for name, outcome in zip(files, outcomes, strict=True):
            if isinstance(outcome, OSError | ReadError):
                where = self._services.library.collection_name(collection)
                cause = outcome.strerror if isinstance(outcome, OSError) else outcome.message
                unopened.append(Document(id="", name=name, collection=where, status="failed", error=cause))
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                added.append(outcome)
        settled = [self._ingested(document.id) for document in added]
        for upload, document in zip(added, settled, strict=True):
            if upload.replaced and not document.url:
                document.warnings.append("It replaced a different file of this name.")
        ids = {document.id for document in settled}
        members = [document for document in self.documents(collection) if document.parent_id in ids]
        return settled + [self._ingested(member.id) for member in members] + unopened

    def refresh(self, document: str, *, collection: str | None = None) -> Document:
        """Fetch its address again. If that fails, it raises and the earlier snapshot is kept."""
        found, *_members = self._services.library.scope(LOCAL_USER, collection, [document])
        return self._ingested(self._services.links.refresh(LOCAL_USER, found.id).id)

    def add_text(self, text: str, title: str | None = None, *, collection: str | None = None) -> Document:
        return self._ingested(add_text(self._services.library, LOCAL_USER, text, title, collection).id)

    def save_answer(
        self, answer: Answer, title: str | None = None, *, collection: str | None = None
    ) -> Document:
        """As a document that is `model_written`: it can be searched and cited, and confirms nothing."""
        if not (answer.conversation_id and answer.message_id):
            raise InvalidInput("Only an answer of a stored conversation can be saved.")
        ids = answer.conversation_id, answer.message_id
        return self._ingested(self._services.saved_answers.save(LOCAL_USER, *ids, title, collection).id)

    def export(self, what: Answer | str, path: Path | str, *, title: str | None = None) -> Path:
        """Write an answer, or the conversation with this id, as a Word file with footnotes.

        `title` heads an answer. By default that is its question.
        """
        path, word = Path(path).expanduser(), self._services.word(LOCAL_USER)
        if path.suffix.lower() != ".docx":
            raise InvalidInput(f"“{path.name}” must end in .docx.")
        if isinstance(what, str):
            file = word.conversation(what)
        elif not isinstance(what, Answer):
            raise InvalidInput("Give an Answer, or the id of a conversation.")
        elif what.conversation_id and what.message_id and not title:
            file = word.stored_answer(what.conversation_id, what.message_id)
        else:
            file = word.answer(what, title or "Answer")
        try:
            path.write_bytes(file)
        except OSError as error:
            raise InvalidInput(f"“{path}” cannot be written: {error.strerror}.") from None
        return path

    def reindex(self) -> list[Document]:
        """Redo what failed, or was indexed with other settings or transformations. Gives all documents."""
        library = self._services.library
        library.reindex(LOCAL_USER)
        names = [collection.name for collection in library.collections(LOCAL_USER)]
        return [self._settled(document.id) for name in names for document in self.documents(name)]

    def documents(self, collection: str | None = None) -> list[Document]:
        return self._services.library.documents(LOCAL_USER, collection)

    def correct(
        self, document: str, about: Mapping[str, Any] | None, *, collection: str | None = None
    ) -> Document:
        """Set fields of its `about`. None, for one of them or for all, brings back what was found."""
        found, *_members = self._services.library.scope(LOCAL_USER, collection, [document])
        return self._services.library.correct(LOCAL_USER, found.id, about)

    def remove(self, document: str, *, collection: str | None = None, forget_quotes: bool = False) -> None:
        found, *_members = self._services.library.scope(LOCAL_USER, collection, [document])
        self._services.forgetting.remove_document(LOCAL_USER, found.id, forget_quotes)

    def search(
        self,
        query: str,
        *,
        size: int = DEFAULT_SIZE,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        file_types: Sequence[str] | None = None,
        added_from: date | str | None = None,
        added_to: date | str | None = None,
        mode: SearchMode | None = None,
    ) -> list[ScoredPassage]:
        filters = _valid(Filters, file_types=file_types, added_from=added_from, added_to=added_to)
        context = self._services.tools.context(LOCAL_USER, collection, documents, filters)
        return search(
            context, query, size, mode or self._services.chat.search_options(LOCAL_USER).mode
        ).found.passages

    def chat(
        self,
        *,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        provider: str | None = None,
        model: str | None = None,
        conversation_id: str | None = None,
        file_types: Sequence[str] | None = None,
        added_from: date | str | None = None,
        added_to: date | str | None = None,
        mode: SearchMode | None = None,
        route: Route | None = None,
        research: bool | None = None,
        widen: bool = False,
        wait: Wait | None = None,
    ) -> ChatEngine:
        """Start a conversation, or go on with a stored one."""
        template = Question(
            question="",
            collection=collection,
            documents=documents,
            provider=provider,
            model=model,
            conversation_id=conversation_id,
            mode=mode or self._services.chat.search_options(LOCAL_USER).mode,
            route=route,
            research=research,
            widen=widen,
            wait=wait,
            **dict(_valid(Filters, file_types=file_types, added_from=added_from, added_to=added_to)),
        )
        return ChatEngine(self._services.chat, LOCAL_USER, template)

    def ask(self, question: str, **options: Any) -> Answer:
        """One question. The options are those of `chat`."""
        return self.chat(**options).ask(question)

    def stream(self, question: str, **options: Any) -> Generator[Event, None, None]:
        """One question, as events. The options are those of `chat`."""
        return self.chat(**options).stream(question)

    def picture(self, picture: Picture) -> bytes:
        """One of an answer's `pictures`, as a JPEG."""
        return gallery.draw(self._services.viewer, LOCAL_USER, picture)

    def cards(self, subject: str | None = None, *, count: int | None = None, **options: Any) -> Answer:
        """Study cards on a document, a section, pages or a topic. The options are those of `chat`."""
        if count is not None and count < 1:
            raise InvalidInput("count must be at least 1.")
        return self.ask(request_for(subject, count), **options | {"route": "cards"})

    @staticmethod
    def mark(card: Card, given: str) -> bool:
        """Whether that answers the card. Case, a typo and another spelling of a figure are forgiven."""
        return is_right(card, given)

    @staticmethod
    def to_anki(answer: Answer) -> str:
        """Its cards, as the text of a file that Anki imports."""
        return to_anki(answer)

    def check(
        self,
        text: str | Path,
        *,
        question: str | None = None,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        file_types: Sequence[str] | None = None,
        added_from: date | str | None = None,
        added_to: date | str | None = None,
        on_sentence: Callable[[Sentence, int, int], None] | None = None,
    ) -> Checked:
        """Give each sentence of a text, or of the file at a `Path`, its verdict against the documents.

        `on_sentence` is given each as it is finished, with how many are done and of how many.
        """
        draft = self._read(text) if isinstance(text, Path) else _valid(Draft, text=text)
        asked = _valid(
            CheckRequest,
            **dict(draft),
            question=question,
            collection=collection,
            documents=documents,
            file_types=file_types,
            added_from=added_from,
            added_to=added_to,
        )
        return self._services.checks.prepare(LOCAL_USER, asked).run(on_sentence)

    def close(self) -> None:
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _read(self, path: Path) -> Draft:
        try:
            with path.open("rb") as stream:
                return self._services.checks.read(path.name, stream)
        except OSError as error:
            raise InvalidInput(f"“{path}” cannot be opened: {error.strerror}.") from None

    def _ingested(self, document_id: str) -> Document:
        if self._transforms:  # the library may have had these bytes already
            self._settled(document_id)
            self._services.library.retransform(LOCAL_USER, document_id)
        return self._settled(document_id)

    def _settled(self, document_id: str) -> Document:
        while True:
            document = self._services.library.document(LOCAL_USER, document_id)
            if document.status in ("ready", "failed"):
                return document
            if document.error:
                raise Unavailable(document.error)
            time.sleep(POLL_SECONDS)


def _valid(shape: type[T], **given: object) -> T:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"{fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from None
