"""What every provider must do, against the real ones that are set. Each gets about ten short requests."""

import io
from typing import Literal

import PIL.Image
import pytest
from pydantic import BaseModel, SecretStr

from rag.errors import ProviderError
from rag.models.providers.base import (
    CallMessage,
    Image,
    ImageMessage,
    PromptMessage,
    ResultMessage,
    Text,
    ToolSpec,
)
from rag.models.providers.registry import Providers
from rag.types import LOCAL_USER
from rag.vendors import VENDORS
from tests.support.live import about, live_settings
from tests.support.providers import MemoryPreferences, ask, text_of

pytestmark = pytest.mark.live

PIER = [
    PromptMessage("system", "Answer in one short sentence."),
    PromptMessage("user", "The ferry to Århus leaves from Pier 7."),
    PromptMessage("assistant", "Understood."),
    PromptMessage("user", "Which pier does the ferry leave from? Give the number in digits."),
]
LONG = [PromptMessage("user", "Write a story of 300 words about a lighthouse.")]


@pytest.fixture(params=VENDORS)
def vendor(request):
    vendor, settings = VENDORS[request.param], live_settings()
    about(request, vendor.name)
    if vendor.key_url:
        fields = [f"{vendor.name}_api_key"]
    elif vendor.name == "ollama":
        fields = ["ollama_model", "ollama_base_url", "ollama_host"]
    else:
        fields = [f"{vendor.name}_base_url"]
    if not settings.model_fields_set.intersection(fields):
        pytest.skip(f"set {' or '.join(map(settings.variable, fields))}")
    return vendor


@pytest.fixture
def make(tmp_path):
    """With a data folder of its own, so that no key that was pasted in the page is used."""
    return lambda **changes: Providers(
        live_settings().model_copy(update={"data_dir": tmp_path, **changes}), MemoryPreferences()
    )


@pytest.fixture
async def model(make, vendor, request):
    model = await make().resolve(LOCAL_USER, vendor.name)
    about(request, vendor.name, model.model)
    return model


def needs(model, capability):
    if capability not in model.capabilities:
        pytest.skip(f"the model takes no {capability}")


async def test_its_models_are_listed(make, vendor):
    state = await make().state(LOCAL_USER, vendor.name)
    assert state.problem is None and state.models, state.advice


async def test_a_conversation_is_answered_and_its_usage_reported(model):
    events = await ask(model, PIER)
    assert "7" in text_of(events) and "<think>" not in text_of(events)
    finish = events[-1]
    assert finish.reason == "complete" and finish.usage.prompt_tokens and finish.usage.completion_tokens


async def test_truncation_is_marked(make, vendor):
    model = await make(llm_max_tokens=16).resolve(LOCAL_USER, vendor.name)
    assert (await ask(model, LONG))[-1].reason == "truncated"


async def test_an_answer_comes_in_pieces_and_can_be_stopped(model):
    stream, pieces = model.stream(LONG), 0
    async for event in stream:
        if (pieces := pieces + isinstance(event, Text)) == 2:
            break
    await stream.aclose()
    assert pieces == 2 and text_of(await ask(model, PIER))


async def test_it_replies_by_a_schema(model):
    class Ferry(BaseModel):
        pier: int
        season: Literal["summer", "winter"]

    needs(model, "schema")
    asked = PromptMessage("user", "In winter the ferry leaves from Pier 7. Give its pier and season as JSON.")
    assert isinstance((await ask(model, [asked], schema=Ferry))[-1].value, Ferry)


async def test_it_calls_a_tool_and_reads_the_result(model):
    needs(model, "tools")
    line = {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]}
    tools = [ToolSpec("timetable", "Gives the pier that a line leaves from.", line)]
    asked = PromptMessage("user", "Call timetable for the line 'ferry', then give its pier in digits.")
    try:
        events = await ask(model, [asked], tools=tools)
    except ProviderError as error:
        if error.type != "unsupported":
            raise
        pytest.skip("the server refused tools, so questions are answered in one step")
    calls = events[-1].calls
    assert {(call.name, call.error) for call in calls} == {("timetable", None)}
    results = [ResultMessage("The ferry leaves from Pier 7.", call) for call in calls]
    turns = [asked, CallMessage(text_of(events), calls), *results]
    assert "7" in text_of(await ask(model, turns, tools=tools, must_answer=True))


async def test_it_sees_a_picture(model):
    needs(model, "images")
    picture = io.BytesIO()
    PIL.Image.new("RGB", (64, 64), "red").save(picture, "PNG")
    asked = ImageMessage("Which colour is this picture? Answer in one word.", [Image(picture.getvalue())])
    assert "red" in text_of(await ask(model, [asked])).lower()


async def test_a_model_that_it_lacks_is_named(make, vendor):
    if not (vendor.key_url or vendor.name == "ollama"):
        pytest.skip("such a server may answer to any model's name")
    with pytest.raises(ProviderError) as caught:
        await ask(await make().resolve(LOCAL_USER, vendor.name, "footnote-no-such-model"), PIER)
    assert caught.value.type == "model_not_found", caught.value.message


async def test_a_wrong_key_is_named(make, vendor):
    if not vendor.key_url:
        pytest.skip("it needs no key")
    providers = make(**{f"{vendor.name}_api_key": SecretStr("footnote-no-such-key")})
    with pytest.raises(ProviderError) as caught:
        await ask(await providers.resolve(LOCAL_USER, vendor.name), PIER)
    assert caught.value.type == "auth", caught.value.message
