"""Whether a document of no known kind belongs among "the contracts"."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from rag.library.documents import Library
from rag.types import About, User
from storage.documents import DocumentRecord

OPENING = 5  # passages
MOST_OPENED = 200  # documents
_BINDS = re.compile(r"\b(?:shall|hereby|agree[sd]?|agreement|part(?:y|ies)|terms|governed)\b", re.IGNORECASE)


class PossibleContracts(NamedTuple):
    ids: set[str]
    unopened: int = 0  # documents that were left out for their titles alone


def possible_contracts(library: Library, user: User, records: Sequence[DocumentRecord]) -> PossibleContracts:
    """If too many would have to be opened, those are taken to be what their titles say."""
    ids = {each.id for each in records if _text_cannot_tell(library.about(each))}
    if len(records) - len(ids) > MOST_OPENED:
        return PossibleContracts(ids, len(records) - len(ids))
    return PossibleContracts({each.id for each in records if may_be_a_contract(library, user, each)})


def _text_cannot_tell(about: About) -> bool:
    return not about.title or bool(about.roles) or about.language not in ("en", None)


def may_be_a_contract(library: Library, user: User, record: DocumentRecord) -> bool:
    """Not if it has a title and opens without any of a contract's words, as accounts do."""
    if _text_cannot_tell(library.about(record)):
        return True
    return any(_BINDS.search(each.text) for each in islice(library.passages(user, record.id), OPENING))
