"""Which documents a tab has ticked."""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from rag.library.documents import Library
from rag.library.listing import narrowed
from rag.library.overview import Overview, overview_of
from rag.library.selections import PREFIX
from rag.types import CheckRequest, Filters, Question, User
from storage.documents import DocumentRecord

Asked = TypeVar("Asked", Question, CheckRequest)


class Tick(BaseModel):
    """One click on a document's box. Its name and version find a document that was removed and came back.

    Or one click for many documents, whose id is the key of their stored selection.
    """

    id: str
    ticked: bool
    name: str = ""
    version: str = ""

    @classmethod
    def of(cls, record: DocumentRecord, ticked: bool) -> "Tick":
        return cls(id=record.id, ticked=ticked, name=record.name, version=record.sha256)


class Ticks(BaseModel):
    """All or none, then each choice in turn, within the filters. It stays small for any library.

    A choice on an archive or a mail is also one on all that is in it, or comes to be.
    """

    model_config = ConfigDict(extra="forbid")  # a field that was passed over would widen the search

    all: bool = True
    choices: list[Tick] = []
    filters: Filters = Filters()

    def apply(self, library: Library, user: User, question: Asked) -> Asked:
        """The question, narrowed to the ticked documents."""
        if self == Ticks():
            return question.model_copy(update={"documents": None, "excluded": []})
        overview = overview_of(library, user, question.collection)
        ticked = self.among(overview, self.selected(library, user, overview))
        # Both are named: what arrives before the search begins stays out, and so do unticked members.
        documents = [record.id for record in overview.records if record.id in ticked]
        excluded = [record.id for record in overview.records if record.id not in ticked]
        return question.model_copy(update={"documents": documents, "excluded": excluded})

    def selected(self, library: Library, user: User, overview: Overview) -> dict[str, Set[str]]:
        """The documents of each choice that is a selection. One that is lost lets no document in."""
        found: dict[str, Set[str]] = {}
        for choice in self.choices:
            if not choice.id.startswith(PREFIX):
                continue
            if selection := library.selections.find(user, choice.id):
                found[choice.id] = overview.selected(choice.id, selection)
            elif not choice.ticked:
                found[choice.id] = overview.by_id.keys()
        return found

    def among(self, overview: Overview, selected: Mapping[str, Set[str]]) -> set[str]:
        """The ids of those of a collection's documents that are ticked."""
        ticked = set(overview.by_id) if self.all else set()
        for choice in self.followed(overview):
            chosen = selected.get(choice.id) or ({choice.id} & overview.by_id.keys())
            change = ticked.update if choice.ticked else ticked.difference_update
            change(chosen)
            if inside := overview.inside:
                change(*(inside[key] for key in chosen if key in inside))
        if self.filters != Filters():
            ticked &= {record.id for record in narrowed(overview.records, self.filters)}
        return ticked

    def followed(self, overview: Overview) -> list[Tick]:
        """The choices, on the documents as they are now. One whose document is gone waits for its return."""
        by_id, heirs = overview.by_id, self._heirs(overview)
        followed: list[Tick] = []
        for choice in self.choices:
            found = [by_id[choice.id]] if choice.id in by_id else []
            if not choice.ticked:  # a guess may leave a document out, but never let one in
                if not found:
                    found = heirs[choice.name] + heirs[choice.version]
                elif choice.name and found[0].name != choice.name:
                    # An editor saves by renaming the file to a backup, and writing a new one of its name.
                    found += heirs[choice.name]
                    if not heirs[choice.name]:
                        followed.append(Tick(id=f"name:{choice.name}", ticked=False, name=choice.name))
            followed += {each.id: Tick.of(each, choice.ticked) for each in found}.values() or [choice]
        return followed

    def _heirs(self, overview: Overview) -> defaultdict[str, list[DocumentRecord]]:
        """By name and by version: the documents that may have taken the place of an unticked one."""
        lost = {
            key
            for choice in self.choices
            if not choice.ticked and getattr(overview.by_id.get(choice.id), "name", None) != choice.name
            for key in (choice.name, choice.version)
            if key
        }
        heirs, chosen = defaultdict[str, list[DocumentRecord]](list), {choice.id for choice in self.choices}
        for record in overview.records if lost else ():
            if (record.name in lost or record.sha256 in lost) and record.id not in chosen:
                heirs[record.name].append(record)
                heirs[record.sha256].append(record)
        return heirs
