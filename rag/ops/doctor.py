"""Checks the stores, the models and the providers, and says how to mend what is wrong."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Set
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from rag.errors import FootnoteError, Unavailable
from rag.models.encoders.loader import Encoders
from rag.models.encoders.whisper import ROLE as SPEECH
from rag.models.providers.base import ProviderInfo, ProviderState
from rag.models.providers.registry import Providers
from rag.ops.privacy import Exposure, Privacy, Role
from rag.services import Services
from rag.settings import Settings
from rag.text.wording import count
from rag.types import LOCAL_USER, User, require_admin
from rag.vendors import OLLAMA, QUOTES, STAYS_HERE, VENDORS
from storage.errors import StorageError
from storage.folder import NAMED

LOW_DISK_BYTES = 500e6
USES: dict[Role, str] = {
    "reviewer": "It gives a second opinion after every answer.",
    "evaluation": "An evaluation calls it when documents change.",
}


class Check(BaseModel):
    name: str
    status: Literal["ok", "unused", "warning", "problem"] = Field(
        description="Only a `problem` stops the chosen set-up."
    )
    detail: str = Field(description="What was found and, if it is wrong, how to fix it.")


class Report(BaseModel):
    checks: list[Check]
    set_aside: int = Field(default=0, description="Files that `POST /rag/recovered` would add again.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(check.status != "problem" for check in self.checks)


async def examine(
    services: Services, user: User, provider: str | None = None, model: str | None = None
) -> Report:
    """Loads the models, and so downloads any that is missing."""
    require_admin(user, "check the server's set-up")

    def local() -> Report:
        folder, models = _folder(services.settings.data_dir), _models(services.encoders)
        index = _index(services, user, embedder_works=models[0].status == "ok")
        originals, set_aside = _originals(services, user)
        checks = [
            folder,
            _catalog(services, user),
            originals,
            index,
            *models,
            _speech(services),
            *providers,
            privacy,
        ]
        return Report(checks=checks, set_aside=set_aside)

    provider = provider or await services.providers.current(user)
    try:
        exposure = await Privacy(services).of_chat(user, provider, model, None)
    except (FootnoteError, StorageError):  # the check of the part that failed says why
        exposure = Exposure(certain=False)
    privacy = _privacy(exposure)
    providers = await _providers(services.providers, user, provider, model, exposure.providers)
    return await asyncio.to_thread(local)


async def examine_unopened(settings: Settings, cause: StorageError) -> Report:
    """What can still be checked when the data folder or its catalog cannot be opened."""
    stores = [_folder(settings.data_dir)]
    if stores[0].status != "problem":
        cure = "To start afresh, set RAG_DATA_DIR to another folder; this one is left as it is."
        stores.append(Check(name="Catalog", status="problem", detail=f"{cause} {cure}"))
    models = await asyncio.to_thread(_models, Encoders(settings))
    called: set[tuple[str, Role]] = set()
    if settings.review_always and settings.review_provider:
        called.add((settings.review_provider, "reviewer"))
    providers = await _providers(Providers(settings, _NoPreferences()), LOCAL_USER, None, None, called)
    return Report(checks=[*stores, *models, *providers, _privacy(Exposure(certain=False))])


def _privacy(exposure: Exposure) -> Check:
    said = [f"{each.sentence}." for each in exposure.recipients]
    if not exposure.certain:
        said.append("Not all that may get the text could be checked.")
    return Check(
        name="Privacy",
        status="ok" if exposure.certain else "warning",
        detail=" ".join(said) or f"Text {STAYS_HERE}.",
    )


def _folder(folder: Path) -> Check:
    name = "Data folder"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"?")
        free = shutil.disk_usage(folder).free
    except OSError as error:
        detail = f"{folder} cannot be written: {error.strerror}. Fix that, or set RAG_DATA_DIR to another."
        return Check(name=name, status="problem", detail=detail)
    if free < LOW_DISK_BYTES:
        detail = f"{folder} has only {free / 1e6:.0f} MB free. Make room before adding documents."
        return Check(name=name, status="warning", detail=detail)
    return Check(name=name, status="ok", detail=f"{folder}, with {free / 1e9:.1f} GB free.")


def _catalog(services: Services, user: User) -> Check:
    library = services.library
    try:
        documents = [one for each in library.collections(user) for one in library.documents(user, each.name)]
    except StorageError as error:
        return Check(name="Catalog", status="problem", detail=f"{error} Restore the data folder from a copy.")
    failed = sum(document.status == "failed" for document in documents)
    detail = f"{count(len(documents), 'document')}."
    if failed:
        detail += f" {failed} could not be read: `rag docs` says why, and `rag reindex` tries again."
    return Check(name="Catalog", status="warning" if failed else "ok", detail=detail)


def _originals(services: Services, user: User) -> tuple[Check, int]:
    """With the number of files that are set aside."""
    name, folder, found = "Original files", services.folder, []
    try:
        missing, set_aside = services.recovery.missing(user), len(services.recovery.set_aside())
    except StorageError:
        return Check(name=name, status="warning", detail="Not checked, since it needs the catalog."), 0
    if missing.files:
        more = " and others" if len(missing.names) > NAMED else ""
        which = f" ({', '.join(missing.names[:NAMED])}{more})" if missing.names else ""
        found.append(
            f"Missing from {folder.originals}: {count(missing.files, 'file')}{which}. What was read is "
            "still searched. Add the same files again, or restore a backup."
        )
    if set_aside:
        found.append(
            f"Set aside in {folder.set_aside}: {count(set_aside, 'file')} that the catalog does not know, "
            "as with an older copy of it. Put the newer catalog back, or run `rag doctor --add-again`."
        )
    if strangers := folder.strangers():
        found.append(f"Not made by Footnote, and left alone: {folder.listed(strangers)}.")
    detail = " ".join(found) or "Every document has its file."
    return Check(name=name, status="warning" if found else "ok", detail=detail), set_aside


def _index(services: Services, user: User, *, embedder_works: bool) -> Check:
    if not embedder_works:
        return Check(name="Index", status="warning", detail="Not checked, since it needs the embedder.")
    on_server = bool(services.settings.qdrant_url)
    try:
        points = sum(held for held, _ in services.indexer.index().counts().values())
    except (StorageError, Unavailable) as error:
        cure = (
            "Without QDRANT_URL, the embedded index is used."
            if on_server
            else f"Stop Footnote and delete {services.folder.index}: it is rebuilt from the catalog."
        )
        return Check(name="Index", status="problem", detail=f"{error} {cure}")
    where = "the Qdrant server" if on_server else "embedded Qdrant"
    detail = f"{count(points, 'passage')} in {where}."
    if older := services.library.older(user):
        detail += f" An older Footnote read {older} of the files: the app reads them again while it runs."
    if outdated := services.library.outdated(user):
        detail += f" Another embedder or other settings made {outdated} of the files: run `rag reindex`."
    return Check(name="Index", status="warning" if outdated else "ok", detail=detail)


def _models(encoders: Encoders) -> list[Check]:
    """The embedder first. Nothing can be searched without it."""
    loaders: dict[str, Callable[[], object]] = {
        "embedder": lambda: encoders.embedder().embed_queries(["Is it there?"]),
    }
    checks = []
    for model in encoders.status():
        if model.role == SPEECH.name:  # a large download, which `_speech` does not wait for
            continue
        name = model.role.capitalize()
        try:
            loaders.get(model.role, partial(encoders.get, model.role))()
        except Unavailable as error:
            needed = model.role == "embedder"
            checks.append(Check(name=name, status="problem" if needed else "warning", detail=error.message))
        else:
            detail = f"{model.name} loads."
            if model.role == "embedder" and encoders.sent_to:
                detail += f" The text of every document and question is sent to {encoders.sent_to}."
            checks.append(Check(name=name, status="ok", detail=detail))
    return checks


def _speech(services: Services) -> Check:
    name, status = "Speech model", services.encoders.status_of(SPEECH.name)
    if refusal := services.transcriber.refusal:
        return Check(name=name, status="unused", detail=refusal)
    if status and status.state == "failed":
        return Check(name=name, status="warning", detail=status.message)
    if status:
        return Check(name=name, status="ok", detail=f"{status.name}: {status.message}")
    detail = f"{services.settings.speech_model} is loaded for a recording, and fetched for the first."
    return Check(name=name, status="unused", detail=detail)


async def _providers(
    providers: Providers, user: User, chosen: str | None, model: str | None, called: Set[tuple[str, Role]]
) -> list[Check]:
    try:
        infos = providers.infos()
    except Unavailable as error:  # the pasted keys cannot be read
        return [Check(name="Providers", status="problem", detail=error.message)]
    state = await providers.state(user, chosen or await providers.current(user))
    others = (info for info in infos if info.name not in (state.info.name, QUOTES))
    return [
        _chosen(state, model),
        *await asyncio.gather(*(_other(providers, user, one, called) for one in others)),
    ]


def _chosen(state: ProviderState, model: str | None) -> Check:
    """`model` is the caller's own, in place of the one in `state`."""
    info = state.info
    name = f"Provider: {info.name}"
    if info.name == QUOTES:
        detail = "Answers are quotes from your documents. For written ones, choose a provider below."
        return Check(name=name, status="ok", detail=detail)
    if state.problem and not (model and state.problem == "no_model"):
        return Check(name=name, status="problem", detail=state.advice or state.problem)
    model = model or state.model
    listed = next((one for one in state.models if one.name in (model, f"{model}:latest")), None)
    if listed:
        sent = "" if listed.privacy == STAYS_HERE else f" Text is {listed.privacy}."
        return Check(name=name, status="ok", detail=f"It is reached, and will use {model}.{sent}")
    if info.name == OLLAMA.name:
        detail = f"Ollama has no chat model {model}. Run `ollama pull {model}`, or change OLLAMA_MODEL."
        return Check(name=name, status="problem", detail=detail)
    variable = VENDORS[info.name].variable("MODEL")
    return Check(name=name, status="warning", detail=f"{model} is not in its list. Check {variable}.")


async def _other(
    providers: Providers, user: User, info: ProviderInfo, called: Set[tuple[str, Role]]
) -> Check:
    """One that was not chosen is contacted only if it is on this computer."""
    choose = f"LLM_PROVIDER={info.name} chooses it."
    if info.needs_key and not info.has_key:
        detail = f"No key. Set {info.key_variable}, or paste one in the page. Get one at {info.key_url}."
    elif info.needs_key:
        detail = f"It has a key, and was not contacted. {choose}"
    elif info.privacy != STAYS_HERE:
        detail = f"Not contacted. It needs {VENDORS[info.name].variable('BASE_URL')}, and {choose}"
    else:
        try:
            state = await providers.state(user, info.name)
            detail = state.advice or f"Ready, with {state.model}. {choose}"
        except FootnoteError as error:
            detail = error.message
    if uses := [use for role, use in USES.items() if (info.name, role) in called]:
        lacks_key = info.needs_key and not info.has_key
        return Check(
            name=info.label, status="warning" if lacks_key else "ok", detail=" ".join([*uses, detail])
        )
    return Check(name=info.label, status="unused", detail=detail)


class _NoPreferences:
    """In place of the catalog's, so that only the settings choose."""

    def get(self, user_id: str, key: str) -> str | None:
        return None

    def set(self, user_id: str, key: str, value: str) -> None:
        raise Unavailable("The catalog is not open.")
