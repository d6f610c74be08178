import pytest

from rag.evaluation.types import Configuration, RunPlan
from rag.types import LOCAL_USER
from tests.support.embedding_wire import EmbeddingWire
from tests.support.evaluating import BEES, CASES, MOORING, ended
from tests.support.scripted import settings  # noqa: F401


@pytest.fixture
def evaluations(services):
    return services.evaluations


@pytest.fixture
def stocked(add):
    return add("mooring.md", MOORING), add("bees.txt", BEES)


@pytest.fixture
def evaluate(evaluations):
    """Runs one configuration to its end."""

    async def evaluate(questions=CASES, plan=None, **configuration):
        planned = RunPlan(questions=questions, configurations=[Configuration(**configuration)], **plan or {})
        (run,) = await evaluations.start(LOCAL_USER, planned)
        return ended(evaluations, run)

    return evaluate


@pytest.fixture
def wire():
    with EmbeddingWire() as server:
        yield server
