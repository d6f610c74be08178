"""The second embedder, which lets an English-only one's library be searched across languages."""

from rag.models.encoders.embedder import LocalEmbedder
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel


def _load(model: PreparedModel, scheduler: Scheduler) -> LocalEmbedder:
    embedder = LocalEmbedder.load(model, scheduler)
    if embedder.english_only:
        raise ValueError("it reads only English")
    return embedder


ROLE = ModelRole(
    "multilingual embedder",
    "multilingual_model",
    _load,
    when_off="searches other languages by keyword alone",
    on_demand=True,
    idle_seconds=900,
    place=15,
)
