"""Whether a document of no known kind belongs among "the contracts"."""

import re
from itertools import islice

from rag.library.documents import Library
from rag.types import User
from storage.documents import DocumentRecord

OPENING = 5  # passages
_BINDS = re.compile(r"\b(?:shall|hereby|agree[sd]?|agreement|part(?:y|ies)|terms|governed)\b", re.IGNORECASE)


def may_be_a_contract(library: Library, user: User, record: DocumentRecord) -> bool:
    """Not if it has a title and opens without any of a contract's words, as accounts do."""
    about = library.about(record)
    if not about.title or about.roles or about.language not in ("en", None):
        return True
    return any(_BINDS.search(each.text) for each in islice(library.passages(user, record.id), OPENING))
