"""Failures that are shown to the user as they are: each message names the cause and, if it can, the cure."""

from rag.characters import storable


class FootnoteError(Exception):
    """`type` is the stable name that the HTTP API reports."""

    type = "error"

    def __init__(self, message: str, *, type: str | None = None) -> None:
        self.message = storable(message)  # it may quote a user, a file or a provider
        super().__init__(self.message)
        if type:
            self.type = type


class InvalidInput(FootnoteError):
    type = "invalid_input"


class Unauthorized(FootnoteError):
    """It is not known who is asking."""

    type = "unauthorized"


class Forbidden(FootnoteError):
    type = "forbidden"


class NotFound(FootnoteError):
    type = "not_found"


class Conflict(FootnoteError):
    type = "conflict"


class Unavailable(FootnoteError):
    """A model or a store that Footnote needs cannot be used now."""

    type = "unavailable"


class EmbedderDown(Unavailable):
    """A server that embeds did not answer with vectors. The index is still there, and keywords still work."""


class ReadError(FootnoteError):
    """One file cannot be read. The message leaves out the file's name, which is shown beside it."""

    type = "unreadable"


class ProviderError(FootnoteError):
    """A language model's provider failed, or is not set up."""

    type = "provider_error"
