"""Collections, the open one's documents and synced folders, and the samples that an empty one offers."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path, PurePath

from pydantic import PositiveInt

from rag.chat.forgetting import Quotes
from rag.chat.suggestions import suggest_questions
from rag.errors import NotFound
from rag.library.listing import matching, rows_of
from rag.library.overview import overview_of
from rag.services import Services
from rag.text.wording import count, time_left
from rag.types import Filters, User
from ui.web.bridge import Json
from ui.web.templating import render
from ui.web.ticks import Tick, Ticks

LAST_COLLECTION = "page.collection"
NO_FILTERS = Filters()
ROWS_A_PAGE = 100
MOST_SKIPPED = 50  # listed for a folder
SAMPLE_FOLDER = Path(__file__).parent.parent / "samples"
SAMPLE_COLLECTION = "Samples"


@dataclass(frozen=True)
class Sample:
    file: str
    title: str
    question: str


SAMPLES = (
    Sample("Cloudberry Ferries annual report.pdf", "Annual report", "Why did the ferries' fuel costs fall?"),
    Sample("Moonmoth Observatory handbook.md", "Staff handbook", "How many days of paid leave do staff get?"),
    Sample("Teapot Lane Bakery lease.txt", "Shop lease", "How much notice is needed to end the lease early?"),
)


class LibraryActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.library = services.library

    def open_collection(self, user: User, name: str | None, collection_id: str | None = None) -> Json:
        """If the name is gone: what that id is called now, the one last opened, the default, or the first."""
        rights = {collection.name: collection.access for collection in self.library.collections(user)}
        names = list(rights)
        if collection_id and name not in names:
            name = self._name_of(user, collection_id)
        last = self.services.preferences.get(user.id, LAST_COLLECTION)
        wishes = (name, last, self.services.settings.collection)
        opened = next((wish for wish in wishes if wish and wish in names), names[0])
        if opened != last:
            self.services.preferences.set(user.id, LAST_COLLECTION, opened)
        found = self.library.collection_id(user, opened)
        return {"name": opened, "id": found, "names": names, "access": rights[opened]}

    def create_collection(self, user: User, name: str) -> str:
        return self.library.create_collection(user, name).name

    def rename_collection(self, user: User, name: str, new_name: str) -> str:
        return self.library.rename_collection(user, name, new_name)

    def delete_collection(self, user: User, name: str, forget_quotes: bool = False) -> None:
        self.services.forgetting.delete_collection(user, name, forget_quotes)

    def collection_quotes(self, user: User, name: str) -> str | None:
        return _places(self.services.forgetting.quotes_of_collection(user, name))

    def old_quotes(self, user: User, remove: bool) -> str | None:
        return _places(self.services.forgetting.leftovers(user, remove))

    def list_documents(
        self,
        user: User,
        collection: str,
        search: str,
        only_failed: bool,
        page: PositiveInt,
        choices: list[Tick],
        filters: Filters = NO_FILTERS,
        all: bool = True,
        seen: str | None = None,
    ) -> Json:
        """One page of rows, unless the tab has `seen` just these. Before that come the tab's ticks."""
        overview = overview_of(self.library, user, collection)
        states, ticks = overview.states, Ticks(all=all, choices=choices, filters=filters)
        matches = matching(overview, search, only_failed, filters)
        pages = max(math.ceil(len(matches) / ROWS_A_PAGE), 1)
        page = min(page, pages)
        rows = rows_of(self.library, overview, matches, (page - 1) * ROWS_A_PAGE, page * ROWS_A_PAGE)
        selected = ticks.selected(self.library, user, overview)
        ticked = ticks.among(overview, selected)
        ticked -= overview.unusable
        usable = len(overview.records) - len(overview.unusable)
        listed = {"ticked": len(ticked), "usable": usable}
        if len(matches) < len(overview.records):
            ids = [each.id for each in matches if each.id not in overview.unusable]
            listed = {"ticked": sum(map(ticked.__contains__, ids)), "usable": len(ids)}
        is_narrowed = bool(search) or filters != NO_FILTERS
        html = render("document_list.html", rows=rows, selected=selected, narrowed=is_narrowed)
        digest = hashlib.sha256(html.encode()).hexdigest()
        encoders = [encoder for encoder in self.services.encoders.status() if encoder.state != "ready"]
        outdated, older = self.library.outdated(user), self.library.older(user)
        left = time_left(seconds) if (seconds := self.library.seconds_left(states)) else ""
        unread = states["queued"] + states["reading"]
        return {
            "rows": None if digest == seen else {"html": html, "digest": digest},
            "paging": {"page": page, "pages": pages},
            "summary": render("document_summary.html", states=states, only_failed=only_failed, left=left),
            "encoders": render("encoders.html", encoders=encoders, outdated=outdated, older=older),
            "types": render("file_types.html", types=overview.file_types, chosen=filters.file_types or []),
            "id": self.library.collection_id(user, collection),
            "choices": [choice.model_dump() for choice in ticks.followed(overview)],
            "ticked": len(ticked),
            "listed": listed,
            "total": states.total(),
            "usable": usable,
            "unread": unread,
            "working": bool(unread or states["searchable"])
            or any(encoder.state in ("downloading", "preparing") for encoder in encoders),
        }

    def tick_matching(
        self, user: User, collection: str, search: str, only_failed: bool, ticks: Ticks, ticked: bool
    ) -> list[Json]:
        """A choice for each document that is listed, or one for them all if they are many."""
        overview = overview_of(self.library, user, collection)
        matches = matching(overview, search, only_failed, ticks.filters)
        if len(matches) <= ROWS_A_PAGE:
            return [Tick.of(record, ticked).model_dump() for record in matches]
        digests = None if ticked else overview.name_digests  # a guess may never let a document in
        collection_id, in_use = self.library.collection_id(user, collection), {x.id for x in ticks.choices}
        key = self.library.selections.keep(user, collection_id or "", matches, digests, in_use)
        return [Tick(id=key, ticked=ticked).model_dump()]

    def current_name(self, user: User, collection: str, collection_id: str | None) -> str:
        """Another tab may have renamed the collection, and an upload to its old name would make a new one."""
        name = self._name_of(user, collection_id) if collection_id else collection
        if name is None:
            raise NotFound("The collection has been deleted, or is no longer shared with you.")
        return name

    def _name_of(self, user: User, collection_id: str) -> str | None:
        names = (collection.name for collection in self.library.collections(user))
        return next((name for name in names if self.library.collection_id(user, name) == collection_id), None)

    def remove_document(self, user: User, id: str, forget_quotes: bool = False) -> None:
        self.services.forgetting.remove_document(user, id, forget_quotes)

    def about_document(self, user: User, id: str) -> Json:
        return self.library.document(user, id).model_dump(include={"name", "about", "corrected"})

    def correct_document(self, user: User, id: str, about: Json | None) -> None:
        self.library.correct(user, id, about)

    def document_quotes(self, user: User, id: str) -> str | None:
        """Only answers that cite it are counted. Its text goes from the others too."""
        forgetting = self.services.forgetting
        holding, citing = forgetting.quotes_of_document(user, id), forgetting.citing_document(user, id)
        uncited = "answers that read it without citing it" if holding.answers > citing.answers else None
        return ", and from ".join(filter(None, [_places(citing), uncited])) or None

    def rebuild_index(self, user: User) -> int:
        return self.library.reindex(user)

    def greet(self, user: User, collection: str, documents: int, reading: bool) -> Json:
        samples = SAMPLES if not documents or collection == SAMPLE_COLLECTION else ()
        suggested = [] if samples or reading else suggest_questions(self.library, user, collection)
        values = {"collection": collection, "documents": documents, "samples": samples}
        return {"html": render("greeting.html", suggested=suggested, **values)}

    def add_samples(self, user: User) -> str:
        """They get a collection of their own, so that fiction never turns up in answers about real files."""
        before = {collection.name for collection in self.library.collections(user)}
        for sample in SAMPLES:
            with (SAMPLE_FOLDER / sample.file).open("rb") as stream:
                self.library.add(user, sample.file, stream, SAMPLE_COLLECTION)
        # An unused default collection is listed only while there is no other. Keep it for the user's files.
        for name in before - {collection.name for collection in self.library.collections(user)}:
            self.library.create_collection(user, name)
        return SAMPLE_COLLECTION


def _places(quotes: Quotes) -> str | None:
    if not quotes.answers:
        return None
    return f"{count(quotes.answers, 'answer')} in {count(quotes.conversations, 'conversation')}"


class FolderActions:
    def __init__(self, services: Services) -> None:
        self.folders = services.folders

    def list_folders(self, user: User, collection: str) -> Json:
        """`version` changes when a sync has changed documents."""
        folders = self.folders.listed(user, collection) if user.is_admin else []
        rows = [(folder, PurePath(folder.path).name or folder.path) for folder in folders]
        return {
            "html": render("folder_list.html", rows=rows, most_skipped=MOST_SKIPPED),
            "allowed": user.is_admin,
            "total": len(folders),
            "version": " ".join(str(folder.synced_at) for folder in folders),
        }

    def add_folder(self, user: User, collection: str, path: str, watch: bool) -> str:
        return self.folders.add(user, path, collection, watch).id

    def sync_folder(
        self, user: User, id: str, allow_empty: bool = False, bring_back: list[str] | None = None
    ) -> str | None:
        """What to tell the user. A problem is shown in the folder's row."""
        report = self.folders.sync(user, id, allow_empty, bring_back=bring_back or ())
        if report.folder.problem:
            return None
        done = f"Synced {count(len(report.changes), 'change')}." if report.changes else "Nothing changed."
        changing = f" Skipped {count(len(report.unsettled), 'file')} still being written."
        return done + (changing if report.unsettled else "")

    def watch_folder(self, user: User, id: str, watch: bool) -> None:
        self.folders.set_watched(user, id, watch)

    def remove_folder(self, user: User, id: str) -> None:
        self.folders.remove(user, id)
