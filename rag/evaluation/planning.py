"""Turns a plan into what its runs keep, or says what is wrong with it."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from textwrap import shorten

from pydantic import ValidationError

from rag.chat.defaults import INDEX_FIELDS, changed
from rag.errors import Conflict, InvalidInput, NotFound
from rag.evaluation import questions
from rag.evaluation.context import EvaluationContext
from rag.evaluation.types import Case, Configuration, Judge, RunPlan, Setup
from rag.evaluation.versions import digest
from rag.teams.access import may_read
from rag.text import names
from rag.text.wording import count
from rag.types import User, require_admin
from rag.vendors import QUOTES
from storage.catalog import Catalog
from storage.evaluations import Held, NewRuns, Quoting, RunRecord

CHANGED = "A document of this run has been changed or deleted. Start a new run."
UNSHARED = "Its collection is no longer shared with you."
_WORDS = {"passages": "{} passages", "chunk_size": "chunks of {}", "chunk_overlap": "overlap {}"}


async def prepare(context: EvaluationContext, user: User, plan: RunPlan) -> NewRuns:
    documents = await asyncio.to_thread(_documents, context, user, plan)
    cases = checked_cases(plan.questions, documents, packed=plan.files is not None)
    judge = await _judge(context, user, plan.judge)
    setups = [await _setup(context, user, plan, each, judge, len(documents)) for each in plan.configurations]
    if drafted := sum(case.origin == "model-labelled" for case in cases):
        for setup in setups:
            setup.notices.append(f"Model-labelled, and so possibly wrong: {count(drafted, 'question')}.")
    texts = [_stored(user, case, documents) for case in cases]
    library = context.live.library
    collection_id = library.collection_id(user, plan.collection) if plan.files is None else None
    stored = [setup.model_dump(mode="json") for setup in setups]
    return NewRuns(user.id, collection_id, stored, documents, texts)


def afresh(context: EvaluationContext, user: User, run: RunRecord) -> NewRuns:
    """The same questions, documents and configuration, with no answer reused."""
    check_can_run(context.catalog, run)
    setup, runs = Setup.model_validate(run.setup), context.catalog.evaluation_runs
    checked_configuration(context, user, setup.configuration)
    documents = runs.documents(run.id)
    written = [context.catalog.evaluation_cache.text(each.question_key) for each in runs.cases(run.id)]
    if None in written:
        raise Conflict(CHANGED)
    texts = [_stored(user, Case.model_validate(each), documents) for each in written]
    again = setup.model_copy(update={"fresh": True, "versions": {}, "inputs": {}})
    return NewRuns(user.id, run.collection_id, [again.model_dump(mode="json")], documents, texts)


def _stored(user: User, case: Case, documents: Mapping[str, Held]) -> tuple[str, Quoting]:
    quoted = quoted_by(case, documents)
    key = digest("question", user.id, case, sorted(quoted))
    fingerprint = digest(case.model_dump(exclude={"id", "origin", "evidence"}))
    return fingerprint, Quoting(key, case.model_dump(mode="json"), quoted)


def checked_configuration(context: EvaluationContext, user: User, wanted: Configuration) -> Configuration:
    """With what it leaves open filled in, but for the provider and the model."""
    if (wanted.provider or "").lower() == QUOTES and wanted.model:
        raise InvalidInput("The provider quotes has no models.")
    filled = context.in_force(user).model_copy(update=wanted.model_dump(exclude_none=True))
    if filled.embedding_model != context.settings.embedding_model:
        require_admin(user, "try another embedder, which is a download, a server folder or a provider")
    try:
        changed(context.settings, filled.model_dump(include=set(INDEX_FIELDS)))
    except ValidationError:
        raise InvalidInput("The overlap must be at most half of the chunk size.") from None
    return filled


def _documents(context: EvaluationContext, user: User, plan: RunPlan) -> dict[str, Held]:
    if plan.files is None:
        records = context.live.library.scope(user, plan.collection)
        if any(record.status in ("queued", "reading") or record.unheard for record in records):
            raise Conflict("The collection's documents are still being read. Try again in a moment.")
        found = {record.name: Held(record.sha256, record.parent_id is not None) for record in records}
    else:
        uploaded = context.catalog.evaluation_cache.uploads(user.id)
        if lost := [name for name, sha256 in plan.files.items() if sha256 not in uploaded]:
            raise NotFound(f"The file “{lost[0]}” has not been uploaded for evaluation.")
        found = {names.document_name(name): Held(sha256, False) for name, sha256 in plan.files.items()}
    if not found:
        raise InvalidInput("There are no documents to evaluate on. Add some first.")
    return found


async def _judge(context: EvaluationContext, user: User, wanted: Judge | None) -> Judge | None:
    if wanted is None:
        return None
    model = await context.providers.resolve(user, wanted.provider, wanted.model)
    if model is None:
        raise InvalidInput("A judge must be a language model, which quotes is not.")
    return Judge(provider=model.provider, model=model.model)


async def _setup(
    context: EvaluationContext,
    user: User,
    plan: RunPlan,
    wanted: Configuration,
    judge: Judge | None,
    documents: int,
) -> Setup:
    filled = checked_configuration(context, user, wanted)
    model = await context.providers.resolve(user, wanted.provider, wanted.model)
    filled.provider, filled.model = (model.provider, model.model) if model else (QUOTES, None)
    return Setup(
        name=names.title(plan.name, "run"),
        label=_label(filled, wanted),
        configuration=filled,
        judge=judge,
        per_minute=plan.per_minute,
        fresh=plan.fresh,
        from_files=plan.files is not None,
        is_free=model is None or model.is_free,
        documents=documents,
    )


def check_can_run(catalog: Catalog, run: RunRecord) -> None:
    """A run may hold a copy of its collection, so the library's own checks are not enough."""
    if not run.setup["from_files"]:
        if run.collection_id is None:
            raise Conflict(CHANGED)
        if not may_read(catalog, run.owner_id, run.collection_id):
            raise NotFound(UNSHARED)
    if run.documents < run.setup["documents"]:
        raise Conflict(CHANGED)


def checked_cases(cases: Sequence[Case], documents: Collection[str], packed: bool = False) -> list[Case]:
    """`packed`: a document may be an archive whose members are not known yet."""
    found: dict[str, Case] = {}
    for given in cases:
        called = given.id if given.origin == "given" else shorten(given.question, 60, placeholder="…")
        try:
            case = questions.checked(given)
        except InvalidInput as error:
            raise InvalidInput(f"Question “{called}”: {error.message}") from None
        for name in questions.files_of(case):
            if name not in documents and not (packed and _holders(name, documents)):
                raise InvalidInput(f"Question “{called}” names “{name}”, which is not among the documents.")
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
