import pytest

from rag.settings import Settings
from tests.support.asking import ask
from tests.support.texts import BRIDGE, HANDBOOK, LEASE


@pytest.fixture(params=["multi_query", "hyde"])
def settings(request, tmp_path, wire):
    return Settings(data_dir=tmp_path / "data", **wire.settings("ollama"), **{request.param: True})


@pytest.fixture(autouse=True)
def library(add):
    for name, text in {"lease.md": LEASE, "orchard.md": HANDBOOK, "bridge.md": BRIDGE}.items():
        add(name, text)


async def test_the_models_wording_is_searched_beside_the_users(services, wire):
    await ask(services, "What is the monthly rent?", provider="quotes")
    assert wire.requests == []
    wire.reply("1. The span of the Tarn bridge")
    await ask(services, "What is the monthly rent?")
    prompt = wire.requests[1]["messages"][-1]["content"]
    assert max(prompt.index("2,400"), prompt.index("410 metres")) < prompt.index("Apple trees")


async def test_a_failed_rewording_is_said_and_the_answer_goes_on(services, wire):
    wire.fail(404)
    wire.reply("The monthly rent is 2,400 euros [1].")
    done = await ask(services, "What is the monthly rent?")
    assert done.outcome == "answered" and "Only your own words were searched" in done.notice
