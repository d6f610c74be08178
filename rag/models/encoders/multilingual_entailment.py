"""The second entailment model, for sentences or sources that are not in English."""

from rag.models.encoders.entailment import Entailment
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel


def _load(model: PreparedModel, scheduler: Scheduler) -> Entailment:
    entailment = Entailment(model, scheduler)
    if entailment.english_only:
        raise ValueError("it reads only English")
    return entailment


ROLE = ModelRole(
    "multilingual checker",
    "multilingual_check_model",
    _load,
    classify=True,
    when_off="checks only the figures, dates and names of other languages",
    on_demand=True,
    idle_seconds=900,
    place=35,
)
