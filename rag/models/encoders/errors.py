"""Failures of the models that callers can work around."""

from rag.errors import Unavailable


class EmbedderDown(Unavailable):
    """A server that embeds did not answer with vectors. The index is still there, and keywords still work."""
