"""Collections, and the documents of the open one."""

from pydantic import PositiveInt

from rag.chat.forgetting import Quotes
from rag.library.filters import narrowed
from rag.library.listing import is_usable, list_page
from rag.services import Services
from rag.text.wording import count
from rag.types import Filters, User
from ui.web.bridge import Json
from ui.web.templating import render
from ui.web.ticks import Choice, Ticks

LAST_COLLECTION = "page.collection"
NO_FILTERS = Filters()


class LibraryActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.library = services.library

    def open_collection(self, user: User, name: str | None, collection_id: str | None = None) -> Json:
        """If the name is gone: what that id is called now, the one last opened, the default, or the first."""
        rights = {collection.name: collection.access for collection in self.library.collections(user)}
        names = list(rights)
        if collection_id and name not in names:
            name = next(
                (each for each in names if self.library.collection_id(user, each) == collection_id), None
            )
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
        limit: PositiveInt,
        choices: list[Choice],
        filters: Filters = NO_FILTERS,
        all: bool = True,
    ) -> Json:
        """At most `limit` rows, however large the collection. The last three are the tab's ticks."""
        listing = list_page(self.library, user, collection, limit, search, only_failed, filters)
        states, ticks = listing.states, Ticks(all=all, choices=choices, filters=filters)
        usable = list(filter(is_usable, listing.records))
        encoders = [encoder for encoder in self.services.encoders.status() if encoder.state != "ready"]
        unread = states["queued"] + states["reading"]
        return {
            "html": render(
                "document_list.html",
                listing=listing,
                narrowed=bool(search) or filters != NO_FILTERS,
            ),
            "summary": render("document_summary.html", states=states, only_failed=only_failed),
            "encoders": render("encoders.html", encoders=encoders, outdated=self.library.outdated(user)),
            "types": render("file_types.html", types=listing.file_types, chosen=filters.file_types or []),
            "id": self.library.collection_id(user, collection),
            "choices": [choice.model_dump() for choice in ticks.followed(listing.records)],
            "ticked": len(ticks.among(listing.records).intersection(record.id for record in usable)),
            "matching": len(narrowed(usable, filters)),
            "total": states.total(),
            "usable": len(usable),
            "unread": unread,
            "working": bool(unread or states["searchable"])
            or any(encoder.state in ("downloading", "preparing") for encoder in encoders),
        }

    def matching_documents(self, user: User, collection: str, filters: Filters) -> list[Json]:
        """A tick for each."""
        records = narrowed(self.library.scope(user, collection), filters)
        return [Choice.of(record, ticked=True).model_dump() for record in records]

    def remove_document(self, user: User, id: str, forget_quotes: bool = False) -> None:
        self.services.forgetting.remove_document(user, id, forget_quotes)

    def document_quotes(self, user: User, id: str) -> str | None:
        return _places(self.services.forgetting.quotes_of_document(user, id))

    def rebuild_index(self, user: User) -> int:
        return self.library.reindex(user)


def _places(quotes: Quotes) -> str | None:
    if not quotes.answers:
        return None
    return f"{count(quotes.answers, 'answer')} in {count(quotes.conversations, 'conversation')}"
