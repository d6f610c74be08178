"""Collections, and the documents of the open one."""

from collections import Counter

from pydantic import PositiveInt

from rag.services import Services
from rag.types import Document, User
from ui.web.bridge import Json
from ui.web.templating import render

LAST_COLLECTION = "page.collection"


class LibraryActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.library = services.library

    def open_collection(self, user: User, name: str | None) -> Json:
        """Without a name, or if that one is gone: the one last opened, the default one, or the first."""
        names = [collection.name for collection in self.library.collections(user)]
        last = self.services.preferences.get(user.id, LAST_COLLECTION)
        wishes = (name, last, self.services.settings.collection)
        opened = next((wish for wish in wishes if wish and wish in names), names[0])
        if opened != last:
            self.services.preferences.set(user.id, LAST_COLLECTION, opened)
        return {"name": opened, "names": names}

    def create_collection(self, user: User, name: str) -> str:
        return self.library.create_collection(user, name).name

    def rename_collection(self, user: User, name: str, new_name: str) -> str:
        return self.library.rename_collection(user, name, new_name)

    def delete_collection(self, user: User, name: str) -> None:
        self.library.delete_collection(user, name)

    def list_documents(
        self,
        user: User,
        collection: str,
        search: str,
        only_failed: bool,
        limit: PositiveInt,
        ticked: list[str],
    ) -> Json:
        """At most `limit` rows, however large the collection. `ticked` comes back less any that are gone."""
        documents = self.library.documents(user, collection)
        states = Counter(document.status for document in documents)
        only_failed = only_failed and states["failed"] > 0
        matches = [
            document
            for document in documents
            if search.casefold() in document.name.casefold()
            and (document.status == "failed" or not only_failed)
        ]
        encoders = [encoder for encoder in self.services.encoders.status() if encoder.state != "ready"]
        unread = states["queued"] + states["reading"]
        return {
            "html": render(
                "document_list.html",
                documents=_members_after_parents(matches),
                members=Counter(document.parent_id for document in documents),
                limit=limit,
                search=search,
            ),
            "summary": render("document_summary.html", states=states, only_failed=only_failed),
            "encoders": render("encoders.html", encoders=encoders),
            "ticked": list(
                {document.id for document in documents if document.status != "failed"} & set(ticked)
            ),
            "total": len(documents),
            "usable": len(documents) - states["failed"],
            "unread": unread,
            "working": bool(unread or states["searchable"])
            or any(encoder.state in ("downloading", "preparing") for encoder in encoders),
        }

    def remove_document(self, user: User, id: str) -> None:
        self.library.remove(user, id)


def _members_after_parents(documents: list[Document]) -> list[tuple[Document, Document | None]]:
    """Each with the archive or mail that it came in, if that is listed too."""
    listed = {document.id: document for document in documents}
    places = {id: place for place, id in enumerate(listed)}
    rows = [(document, listed.get(document.parent_id or "")) for document in documents]
    return sorted(rows, key=lambda row: (places[(row[1] or row[0]).id], row[1] is not None))
