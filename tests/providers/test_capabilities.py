"""What every provider must do with tools, schemas and images, against a server that speaks its format."""

import asyncio
import json
from datetime import date

import pytest
from pydantic import BaseModel

from rag.errors import InvalidInput, ProviderError
from rag.models.providers.base import (
    CallMessage,
    Finish,
    Image,
    ImageMessage,
    PromptMessage,
    ResultMessage,
    ToolCall,
    ToolSpec,
)
from rag.models.providers.model import count_prompt
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.providers import PROMPT, ask, text_of
from tests.support.wire import MODEL, PROVIDERS
from tests.support.wire_formats import (
    PROMPT_TOKENS,
    SIGNATURE,
    AnthropicFormat,
    OpenAIFormat,
    offered_tools,
    tool_results,
)

ALL = {"tools", "schema", "images"}
PAGES = {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]}
TOOLS = [
    ToolSpec("search", "Finds.", {"type": "object", "properties": {"query": {"type": "string"}}}),
    ToolSpec("read", "Reads.", {"type": "object", "properties": {"pages": PAGES}}),
]
CALLS = [("search", {"query": 'the "fee" in € 一年'}), ("read", {"pages": [3, 4]})]
PICTURE = ImageMessage("What is this?", [Image(b"\x89PNG\r\n\x1a\n")])
BASE64 = "iVBORw0KGgo="


class Cell(BaseModel):
    quote: str
    signed: date | None = None


class Row(BaseModel):
    cells: list[Cell]


ROW = {"cells": [{"quote": "It writes <think>a</think>, then\n</think>.", "signed": "2027-03-31"}]}


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
async def model(wire, make, provider):
    wire.capabilities = ALL
    return await make(provider).resolve(LOCAL_USER)


def written(finish):
    return [(call.name, call.arguments) for call in finish.calls]


async def error_of(model, messages=PROMPT, **options):
    with pytest.raises(ProviderError) as caught:
        await ask(model, messages, **options)
    return caught.value


async def test_a_reply_holds_text_and_several_calls(wire, model, provider):
    wire.reply("Let me look.", calls=[*CALLS, CALLS[0]])
    events = await ask(model, tools=TOOLS)
    finish = events[-1]
    assert (text_of(events), finish.reason, written(finish)) == (
        "Let me look.",
        "complete",
        [*CALLS, CALLS[0]],
    )
    assert len({call.id for call in finish.calls} - {"", None}) == 3
    assert finish.usage.prompt_tokens == PROMPT_TOKENS and not any(call.error for call in finish.calls)

    key = "input_schema" if provider == "anthropic" else "parameters"
    sent = [tool.get("function", tool) for tool in wire.requests[0]["tools"]]
    assert [ToolSpec(tool["name"], tool["description"], tool[key]) for tool in sent] == TOOLS


async def test_a_call_needs_neither_text_nor_arguments(wire, model):
    wire.reply(calls=[("read", "")], thinking="I should read.")
    [finish] = await ask(model, tools=TOOLS)
    assert (finish.reason, written(finish), finish.calls[0].error) == ("complete", [("read", {})], None)


async def test_results_go_back_with_their_calls(wire, model, provider):
    wire.reply("Looking.", calls=CALLS, thinking="Hm.")
    one, two = calls = (await ask(model, tools=TOOLS))[-1].calls
    results = [ResultMessage("Five.", one), ResultMessage("No such page.", two, failed=True)]
    wire.reply("It is five.")
    events = await ask(model, [*PROMPT, CallMessage("Looking.", calls), *results], tools=TOOLS)
    assert (text_of(events), events[-1].calls) == ("It is five.", ())
    assert tool_results(wire.requests[1]) == ["Five.", "No such page."]

    if provider == "anthropic":
        reasoning = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
        uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
        blocks = [
            {"type": "tool_result", "tool_use_id": r.call.id, "content": r.content, "is_error": r.failed}
            for r in results
        ]
        assert wire.requests[1]["messages"][1:] == [
            {"role": "assistant", "content": [reasoning, {"type": "text", "text": "Looking."}, *uses]},
            {"role": "user", "content": blocks},
        ]
        return
    asked, *answered = wire.requests[1]["messages"][2:]
    assert (asked["role"], asked["content"]) == ("assistant", "Looking.")
    functions = [call["function"] for call in asked["tool_calls"]]
    if provider == "ollama":
        assert [(each["name"], each["arguments"]) for each in functions] == CALLS
        assert [each["tool_name"] for each in answered] == ["search", "read"]
    else:
        assert [(each["name"], json.loads(each["arguments"])) for each in functions] == CALLS
        assert [(each["id"], each["type"]) for each in asked["tool_calls"]] == [
            (c.id, "function") for c in calls
        ]
        assert [each["tool_call_id"] for each in answered] == [one.id, two.id]


async def test_the_last_step_allows_no_call(wire, model):
    call = ToolCall("call_1", *CALLS[0])
    for must_answer in (False, True):
        await ask(
            model,
            [*PROMPT, CallMessage("", [call]), ResultMessage("Five.", call)],
            tools=TOOLS,
            must_answer=must_answer,
        )
    assert [offered_tools(request) for request in wire.requests] == [["search", "read"], []]
    assert [tool_results(request) for request in wire.requests] == [["Five."]] * 2

    for options in ({"tools": TOOLS, "must_answer": True}, {}):
        wire.reply(calls=CALLS)
        assert "empty answer" in (await error_of(model, **options)).message


@pytest.mark.parametrize("arguments", ['{"query": "context length', "[1]"])
async def test_malformed_arguments_can_be_corrected(wire, model, provider, arguments):
    wire.reply(calls=[("search", arguments), CALLS[1]])
    if provider == "ollama":  # it parses them itself
        assert ((await error_of(model, tools=TOOLS)).type, len(wire.requests)) == ("bad_tool_call", 1)
        return
    bad, good = (await ask(model, tools=TOOLS))[-1].calls
    assert (bad.name, bad.arguments, good.error) == ("search", {}, None) and "JSON" in bad.error
    await ask(
        model, [*PROMPT, CallMessage("", [bad]), ResultMessage(bad.error, bad, failed=True)], tools=TOOLS
    )
    assert tool_results(wire.requests[1]) == [bad.error]


@pytest.mark.parametrize(
    "arguments", ['{"a": NaN}', '{"a": "\\ud800"}', '{"a": "\ud800"}', '{"a":' * 5000], ids=range(4)
)
def test_arguments_that_could_not_be_sent_back_are_malformed(arguments):
    call = ToolCall.parse("1", "search", arguments)
    assert call.arguments == {} and "not valid JSON" in call.error


@pytest.mark.parametrize("ending", ["truncated", "refused"])
async def test_an_unfinished_reply_calls_nothing(wire, model, provider, ending):
    ending = "truncated" if provider == "ollama" else ending  # it has no word for a refusal
    wire.reply(calls=CALLS, ending=ending)
    [finish] = await ask(model, tools=TOOLS)
    assert (finish.reason, finish.calls) == (ending, ())


async def test_a_retry_repeats_no_call(wire, model):
    wire.reply(calls=CALLS, ending="overloaded")
    wire.reply(calls=CALLS[:1])
    events = await ask(model, tools=TOOLS)
    assert [written(event) for event in events if isinstance(event, Finish)] == [CALLS[:1]]

    wire.reply(calls=CALLS, ending="cut")
    assert ((await error_of(model, tools=TOOLS)).type, len(wire.requests)) == ("stream_cut", 3)


async def test_a_reply_by_schema_is_one_validated_value(wire, model, provider):
    wire.fail(429)
    wire.reply("<think>{}</think>\n" + json.dumps(ROW), thinking="Hm.")
    wire.reply(ROW)
    for _ in range(2):
        [finish] = await ask(model, schema=Row)
        assert (finish.reason, finish.value) == ("complete", Row.model_validate(ROW))
        assert finish.usage.prompt_tokens == PROMPT_TOKENS

    request = wire.requests[-1]
    assert request.get("stream", False) == (provider != "groq")
    if provider == "ollama":
        assert request["format"] == Row.model_json_schema()
        return
    if provider == "anthropic":
        wanted = request["output_config"]["format"]
        cell = wanted["schema"]["$defs"]["Cell"]
    else:
        wanted = request["response_format"]
        cell = wanted["json_schema"]["schema"]["$defs"]["Cell"]
        assert (wanted["json_schema"]["strict"], cell["required"]) == (True, ["quote", "signed"])
    assert (wanted["type"], cell["additionalProperties"]) == ("json_schema", False)


@pytest.mark.parametrize(
    "reply", ["Secret words", {"cells": [{"quote": "Secret", "signed": "2027-02-31"}]}, ""]
)
async def test_a_reply_that_does_not_fit_is_an_error(wire, model, reply):
    wire.reply(reply)
    error = await error_of(model, schema=Row)
    assert (error.type, len(wire.requests)) == ("bad_json", 1) and "Secret" not in error.message


async def test_a_truncated_reply_has_no_value(wire, model):
    wire.reply('{"cells": [', ending="truncated")
    [finish] = await ask(model, schema=Row)
    assert (finish.reason, finish.value) == ("truncated", None)


async def test_cancelling_a_reply_by_schema_closes_the_socket(wire, model):
    wire.reply(headers=False)
    task = asyncio.create_task(ask(model, schema=Row))
    while not wire.requests:
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert wire.disconnected.wait(10)


async def test_an_image_goes_with_its_message(wire, model, provider):
    await ask(model, [PICTURE])
    text = {"type": "text", "text": PICTURE.content}
    source = {"type": "base64", "media_type": "image/png", "data": BASE64}
    url = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{BASE64}"}}
    expected = {
        "ollama": {"content": PICTURE.content, "images": [BASE64]},
        "anthropic": {"content": [{"type": "image", "source": source}, text]},
    }
    assert wire.requests[0]["messages"] == [
        {"role": "user", **expected.get(provider, {"content": [url, text]})}
    ]


async def test_plain_text_asks_for_none_of_these(wire, model):
    await ask(model)
    assert not {"tools", "tool_choice", "format", "response_format", "output_config"} & {
        name for name, value in wire.requests[0].items() if value
    }
    with pytest.raises(ValueError, match="not both"):
        model.stream(PROMPT, tools=TOOLS, schema=Row)


async def test_what_a_model_lacks_is_refused_before_any_request(wire, make, provider):
    wire.capabilities, wire.models = set(), {"gpt-3.5-turbo": {}}
    model = await make(provider).resolve(LOCAL_USER, model="gpt-3.5-turbo")
    always = {"ollama": {"schema"}, "anthropic": {"tools"}, "openai": {"tools"}}
    assert model.capabilities == always.get(provider, set())
    asking = {"tools": {"tools": TOOLS}, "schema": {"schema": Row}, "images": {"messages": [PICTURE]}}
    for name in ALL - model.capabilities:
        error = await error_of(model, **asking[name])
        assert error.type == "unsupported" and name in error.message and model.model in error.message
    assert wire.requests == []


@pytest.mark.parametrize(
    ("provider", "name", "has"),
    [
        ("groq", "openai/gpt-oss-120b", {"tools", "schema"}),
        ("groq", "qwen/qwen3.8-27b", ALL),
        ("groq", "other", {"tools"}),
        ("openai", "gpt-5.4-mini", ALL),
        ("openai", "gpt-4.1", ALL),
        ("openai", "gpt-4-turbo", {"tools", "images"}),
        ("openai", "o3-mini", {"tools", "schema"}),
        ("anthropic", "brand-new", ALL),
        ("compatible", MODEL, {"tools", "schema"}),
    ],
)
async def test_where_the_list_is_silent_the_vendors_data_tells(make, provider, name, has):
    assert (await make(provider).resolve(LOCAL_USER, model=name)).capabilities == has


@pytest.mark.parametrize(("said", "has"), [("Images, schema", {"images", "schema"}), ("none", set())])
async def test_the_user_has_the_last_word_on_a_compatible_server(wire, make, said, has):
    wire.capabilities = ALL
    for provider, expected in [("compatible", has), ("groq", ALL)]:
        model = await make(provider, compatible_capabilities=said).resolve(LOCAL_USER)
        assert model.capabilities == expected
    with pytest.raises(InvalidInput, match="COMPATIBLE_CAPABILITIES cannot be 'sound'"):
        Settings.from_env({"COMPATIBLE_CAPABILITIES": "tools,sound"})


def test_tools_calls_and_images_count_towards_a_prompt():
    plain = [PromptMessage("user", PICTURE.content), PromptMessage("assistant", "")]
    called = [plain[0], CallMessage("", [ToolCall("1", *CALLS[0])])]
    more = [count_prompt(plain, TOOLS), count_prompt(called), count_prompt([PICTURE, plain[1]])]
    assert min(more) > count_prompt(plain) + 10


# What is particular to one provider.


@pytest.mark.parametrize("provider", ["groq"])
@pytest.mark.parametrize(
    ("code", "kind"), [("tool_use_failed", "bad_tool_call"), ("json_validate_failed", "bad_json")]
)
async def test_what_groq_rejects_of_its_models_reply_is_named(wire, model, code, kind):
    wire.fail(400, "It wrote: the context length and the temperature", code=code)
    assert ((await error_of(model, tools=TOOLS)).type, len(wire.requests)) == (kind, 1)


@pytest.mark.parametrize("provider", ["anthropic"])
async def test_what_anthropic_says_to_discard_is_not_used(wire, model, monkeypatch):
    end = AnthropicFormat.end
    monkeypatch.setattr(
        AnthropicFormat, "end", lambda *a: end(*a).replace("end_turn", "schema_enforcement_failed")
    )
    wire.reply(ROW)
    assert (await error_of(model, schema=Row)).type == "bad_json"


@pytest.mark.parametrize("provider", ["openai"])
async def test_a_model_that_takes_tools_only_without_reasoning_is_asked_so(wire, model, caplog):
    wire.fail(
        400, "Function tools are not supported here. Use /v1/responses or set reasoning_effort to 'none'."
    )
    wire.reply(calls=CALLS)
    assert written((await ask(model, tools=TOOLS))[-1]) == CALLS and "without reasoning" in caplog.text
    assert [request.get("reasoning_effort") for request in wire.requests] == [None, "none"]


def part(index, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize("provider", ["compatible", "groq"])
@pytest.mark.parametrize(
    "chunks",
    [
        [
            [part(0, "a", "f", '{"n"')],
            [part(1, "b", "g", '{"n"')],
            [part(0, arguments=":1}")],
            [part(1, arguments=":2}")],
        ],
        [[part(0, "a", "f", '{"n":1}'), part(1, "b", "g", '{"n":2}')]],
        [[part(0, "a", "f", '{"n":1}')], [part(0, "b", "g", '{"n"')], [part(0, "b", "g", ":2}")]],
        [[part(None, "a", "f", '{"n":1}')], [part(None, "b", "g", '{"n":2}')]],
        [[part(0, None, "f", '{"n":1}')], [part(1, None, "g", '{"n":2}')]],
    ],
    ids=["interleaved", "one chunk", "one index", "no index", "no ids"],
)
async def test_calls_are_put_together_however_a_server_splits_them(wire, model, monkeypatch, chunks):
    monkeypatch.setattr(
        OpenAIFormat, "token", lambda form, text: form._delta({"tool_calls": json.loads(text)})
    )
    wire.reply([json.dumps(chunk) for chunk in chunks])
    [finish] = await ask(model, tools=TOOLS)
    assert written(finish) == [("f", {"n": 1}), ("g", {"n": 2})] and len({c.id for c in finish.calls}) == 2
