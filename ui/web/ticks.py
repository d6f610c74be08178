"""Which documents a tab has ticked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from rag.library.documents import Library, holders
from rag.library.listing import narrowed
from rag.types import CheckRequest, Filters, Question, User
from storage.documents import DocumentRecord

Asked = TypeVar("Asked", Question, CheckRequest)


class Tick(BaseModel):
    """One click on a document's box. Its name and version find a document that was removed and came back."""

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
        records = library.scope(user, question.collection)
        ticked = self.among(records)
        # Both are named: what arrives before the search begins stays out, and so do unticked members.
        documents = [record.id for record in records if record.id in ticked]
        excluded = [record.id for record in records if record.id not in ticked]
        return question.model_copy(update={"documents": documents, "excluded": excluded})

    def among(self, records: Sequence[DocumentRecord]) -> set[str]:
        """The ids of those of a collection's documents that are ticked."""
        made = {choice.id: (turn, choice.ticked) for turn, choice in enumerate(self.followed(records))}
        within, start = holders(records) if made else {}, (-1, self.all)
        return {
            record.id
            for record in narrowed(records, self.filters)
            if max(made.get(each, start) for each in (record.id, *within.get(record.id, ())))[1]
        }

    def followed(self, records: Sequence[DocumentRecord]) -> list[Tick]:
        """The choices, on the documents as they are now. One whose document is gone waits for its return."""
        if not self.choices:
            return []
        by_id, chosen = {record.id: record for record in records}, {choice.id for choice in self.choices}
        heirs = defaultdict[str, list[DocumentRecord]](list)
        for record in records:
            if record.id not in chosen:
                heirs[record.name].append(record)
                heirs[record.sha256].append(record)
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
