"""Turns a plan into queued runs, or says what is wrong with it."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from pydantic import ValidationError

from rag.chat.defaults import INDEX_FIELDS, changed
from rag.errors import Conflict, InvalidInput, NotFound
from rag.evaluation import questions
from rag.evaluation.shapes import Case, Configuration, Judge, Plan, Run
from rag.evaluation.stored import Setup
from rag.evaluation.versions import digest
from rag.evaluation.workshop import Workshop
from rag.models.providers.model import ProviderModel
from rag.teams.access import may_read
from rag.text import names
from rag.text.wording import count
from rag.types import User, require_admin
from rag.vendors import OLLAMA, QUOTES
from storage.catalog import Catalog
from storage.evaluations import Held, Quoting, RunRecord

CHANGED = "A document of this run has been changed or deleted. Start a new run."
UNSHARED = "Its collection is no longer shared with you."
_WORDS = {"passages": "{} passages", "chunk_size": "chunks of {}", "chunk_overlap": "overlap {}"}


class Planner:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._runs = workshop.catalog.evaluation_runs

    async def queue(self, user: User, plan: Plan, saved_id: str | None = None) -> list[str]:
        documents = await asyncio.to_thread(self._documents, user, plan)
        cases = checked_cases(plan.questions, documents, packed=plan.files is not None)
        judge = await self._judge(user, plan.judge)
        setups = [await self._setup(user, plan, each, judge, len(documents)) for each in plan.configurations]
        if drafted := sum(case.origin == "model-labelled" for case in cases):
            for setup in setups:
                setup.notices.append(f"Model-labelled, and so possibly wrong: {count(drafted, 'question')}.")
        texts = []
        for case in cases:
            quoted = quoted_by(case, documents)
            key = digest("question", user.id, case, sorted(quoted))
            fingerprint = digest(case.model_dump(exclude={"id", "origin", "evidence"}))
            texts.append((fingerprint, Quoting(key, case.model_dump(mode="json"), quoted)))
        library = self._workshop.live.library
        collection_id = library.collection_id(user, plan.collection) if plan.files is None else None
        stored = [setup.model_dump(mode="json") for setup in setups]
        return await asyncio.to_thread(
            self._runs.create, user.id, collection_id, saved_id, stored, documents, texts
        )

    def requeue(self, run: Run) -> None:
        if run.status == "done" and not run.errors:
            raise Conflict("This run is complete.")
        if len(self._runs.documents(run.id)) < run.documents:
            raise Conflict(CHANGED)
        self._runs.change(run.id, ["done", "interrupted", "failed"], status="queued", error=None)

    def check(self, user: User, wanted: Configuration) -> Configuration:
        """With what it leaves open filled in, but for the provider and the model."""
        if (wanted.provider or "").lower() == QUOTES and wanted.model:
            raise InvalidInput("The provider quotes has no models.")
        filled = self._workshop.in_force(user).model_copy(update=wanted.model_dump(exclude_none=True))
        if filled.embedding_model != self._workshop.settings.embedding_model:
            require_admin(user, "try another embedder, which is a download, a server folder or a provider")
        try:
            changed(self._workshop.settings, filled.model_dump(include=set(INDEX_FIELDS)))
        except ValidationError:
            raise InvalidInput("The overlap must be at most half of the chunk size.") from None
        return filled

    def _documents(self, user: User, plan: Plan) -> dict[str, Held]:
        if plan.files is None:
            records = self._workshop.live.library.scope(user, plan.collection)
            if any(record.status in ("queued", "reading") for record in records):
                raise Conflict("The collection's documents are still being read. Try again in a moment.")
            found = {record.name: Held(record.sha256, record.parent_id is not None) for record in records}
        else:
            uploaded = self._workshop.catalog.evaluation_cache.uploads(user.id)
            if lost := [name for name, sha256 in plan.files.items() if sha256 not in uploaded]:
                raise NotFound(f"The file “{lost[0]}” has not been uploaded for evaluation.")
            found = {names.document_name(name): Held(sha256, False) for name, sha256 in plan.files.items()}
        if not found:
            raise InvalidInput("There are no documents to evaluate on. Add some first.")
        return found

    async def _judge(self, user: User, wanted: Judge | None) -> Judge | None:
        if wanted is None:
            return None
        model = await self._workshop.providers.resolve(user, wanted.provider, wanted.model)
        if model is None:
            raise InvalidInput("A judge must be a language model, which quotes is not.")
        return Judge(provider=model.provider, model=model.model)

    async def _setup(
        self, user: User, plan: Plan, wanted: Configuration, judge: Judge | None, documents: int
    ) -> Setup:
        filled = self.check(user, wanted)
        model = await self._workshop.providers.resolve(user, wanted.provider, wanted.model)
        filled.provider, filled.model = (model.provider, model.model) if model else (QUOTES, None)
        is_local = isinstance(model, ProviderModel) and model.endpoint.local and not model.facts.cloud
        return Setup(
            name=names.title(plan.name, "run"),
            label=_label(filled, wanted),
            configuration=filled,
            judge=judge,
            per_minute=plan.per_minute,
            fresh=plan.fresh,
            from_files=plan.files is not None,
            is_free=model is None or (is_local and model.provider == OLLAMA.name),
            documents=documents,
        )


def check_access(catalog: Catalog, run: RunRecord) -> None:
    """A run may hold a copy of its collection, so the library's own check is not enough."""
    if run.setup["from_files"]:
        return
    if run.collection_id is None:
        raise Conflict(CHANGED)
    if not may_read(catalog, run.owner_id, run.collection_id):
        raise NotFound(UNSHARED)


def checked_cases(cases: Sequence[Case], documents: Collection[str], packed: bool = False) -> list[Case]:
    """`packed`: a document may be an archive whose members are not known yet."""
    found: dict[str, Case] = {}
    for given in cases:
        try:
            case = questions.checked(given)
        except InvalidInput as error:
            raise InvalidInput(f"Question “{given.id}”: {error.message}") from None
        for name in questions.files_of(case):
            if name not in documents and not (packed and _holders(name, documents)):
                raise InvalidInput(f"Question “{case.id}” names “{name}”, which is not among the documents.")
        if found.setdefault(case.id, case) is not case:
            raise InvalidInput(f"Two questions have the id “{case.id}”.")
    return list(found.values())


def quoted_by(case: Case, documents: Mapping[str, Held]) -> set[str]:
    return {documents[each].sha256 for name in questions.files_of(case) for each in _holders(name, documents)}


def _holders(name: str, documents: Collection[str]) -> list[str]:
    """The document of that name, and the archives that it is in."""
    parts = name.split("/")
    return [path for end in range(len(parts)) if (path := "/".join(parts[: end + 1])) in documents]


def _label(filled: Configuration, wanted: Configuration) -> str:
    """The model, and what else the plan set."""
    others = wanted.model_dump(exclude_none=True, exclude={"provider", "model"})
    if filled.mode != "mix":
        others = {"mode": filled.mode} | others
    parts = [_WORDS.get(name, "{}").format(value) for name, value in others.items()]
    return ", ".join([" ".join(filter(None, (filled.provider, filled.model))), *parts])
