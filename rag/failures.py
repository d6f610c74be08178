"""Any exception, as the failure that a user is shown."""

import logging

from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.types import Failure
from storage.errors import StorageError

log = logging.getLogger(__name__)


def to_failure(error: Exception) -> Failure:
    """An unforeseen error is logged. Its text, which may quote anything, is not shown."""
    if isinstance(error, FootnoteError):
        return Failure(type=error.type, message=error.message)
    if isinstance(error, StorageError):
        kind = InvalidInput if isinstance(error, ValueError) else Unavailable
        return Failure(type=kind.type, message=str(error))
    log.error("Unexpected failure", exc_info=error)
    return Failure(
        type="internal", message=f"Footnote failed ({type(error).__name__}). Its log has the details."
    )
