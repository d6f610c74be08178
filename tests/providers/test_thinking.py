"""Reasoning stays out of the answer, however a server sends it."""

import threading

import pytest

from rag.models.providers.base import Text
from rag.models.providers.thinking import Retraction, ThinkingFilter
from rag.types import LOCAL_USER
from tests.support.providers import PROMPT, ask, text_of
from tests.support.wire import MODEL, Reply

REASONING, ANSWER = "Okay, the user asks for the fee. It may be four.", "The fee is five."
BARE = f"{REASONING}\n</think>\n\n{ANSWER}"

TURNS = (
    "{{ range .Messages }}{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}{{ end }}"
)
THINKS = {"capabilities": ["completion", "thinking"]}
ONLY_THINKS = THINKS | {"template": TURNS + "assistant\n<think>\n"}
JINJA = "{% if add_generation_prompt %}assistant\n<think>\n{% endif %}"


def kept(parts):
    text = ""
    for part in parts:
        if isinstance(part, Text):
            text = part.text if isinstance(part, Retraction) else text + part.text
    return text


@pytest.mark.parametrize(
    ("raw", "expected", "complete", "answer"),
    [
        ("<think>a < b</think>\n\nYes.", False, True, "Yes."),
        ("One <think>a</think>two<think>b</think>.", False, True, "One two."),
        ("a < b, <thin>, and last <thi", False, True, "a < b, <thin>, and last <thi"),
        ("<think>never closed", False, True, ""),
        ("It writes <think> first.", False, True, "It writes <think> first."),
        ("Yes. <think>and then", False, False, "Yes. "),
        ("Hm.\n</think>\n\nYes.", False, True, "Yes."),
        ("Hm.</think>Yes,\n</think> ends it.", False, True, "Yes,\n</think> ends it."),
        ("It ends with </think> or `</think>`.", False, True, "It ends with </think> or `</think>`."),
        ("Hm. </think>\n\nYes.", True, True, "Yes."),
        ("<think>Hm.</think>Yes.", True, True, "Yes."),
        ("<think>never closed", True, True, ""),
        ("Hm, and", True, False, ""),
        ("Yes.", True, True, "Yes."),
    ],
)
def test_the_answer_is_the_same_however_the_tokens_fall(raw, expected, complete, answer):
    for size in range(1, len(raw) + 1):
        thinking = ThinkingFilter(expected=expected)
        parts = [thinking.feed(raw[start : start + size]) for start in range(0, len(raw), size)]
        assert kept([*parts, thinking.finish(complete=complete)]) == answer


def as_ollama(request):
    """A model that always reasons, for 2,000 tokens. Ollama parses its reply only if `think` is true."""
    if request["options"]["num_predict"] < 2000:
        parts = {"text": [], "thinking": REASONING} if request["think"] else {"text": REASONING}
        return Reply(**parts, ending="truncated")
    return Reply(ANSWER, thinking=REASONING) if request["think"] else Reply(BARE)


@pytest.mark.parametrize(
    ("shown", "think"),
    [
        (ONLY_THINKS, True),
        (THINKS | {"template": JINJA}, True),
        (THINKS | {"template": "{{ .Prompt }}", "modelfile": "FROM x\nPARSER qwen3-vl-thinking\n"}, True),
        (THINKS | {"thinking": {"values": [True]}}, True),
        ({"template": JINJA}, False),  # without the capability, `think: true` is refused
    ],
)
async def test_ollama_s_model_that_only_thinks_gives_its_answer_alone(wire, make, shown, think):
    wire.models[MODEL], wire.default = shown, as_ollama
    for _ in range(2):
        events = await ask(await make("ollama").resolve(LOCAL_USER))
        assert (text_of(events), events[-1].reason) == (ANSWER, "complete")
    sent = {(each["think"], *map(each["options"].get, ("num_ctx", "num_predict"))) for each in wire.requests}
    assert sent == {(think, 8192 + 4096, 1024 + 4096)}


@pytest.mark.parametrize(
    "shown",
    [
        THINKS | {"template": TURNS + "{{ if not $.Think }}<think></think>{{ else }}<think>{{ end }}"},
        THINKS | {"template": "{% if enable_thinking %}<think>{% endif %}"},
        THINKS | {"template": "{{ .Prompt }}", "modelfile": "PARSER qwen3.5\n"},
        THINKS | {"template": JINJA, "thinking": {"values": [False, True]}},
        THINKS | {"template": TURNS},  # an instruct model with its family's template
    ],
)
async def test_ollama_s_other_models_are_not_made_to_think(wire, make, shown):
    wire.models[MODEL] = shown
    wire.reply(ANSWER)
    assert (await ask(await make("ollama").resolve(LOCAL_USER)))[0] == Text("The")
    [request] = wire.requests
    assert (request["think"], request["options"]["num_ctx"]) == (False, 8192)


async def test_reasoning_takes_only_what_a_set_window_has_free(wire, make):
    wire.models[MODEL] = ONLY_THINKS
    await ask(await make("ollama", context_window=3000).resolve(LOCAL_USER))
    options = wire.requests[0]["options"]
    assert options["num_ctx"] == 3000 and 2800 < options["num_predict"] < 2936


@pytest.mark.parametrize(("provider", "name"), [("ollama", MODEL), ("compatible", "Qwen3-4B-Thinking-2507")])
async def test_a_reply_cut_while_reasoning_has_no_answer(wire, make, provider, name):
    wire.models[MODEL] = {"template": JINJA}
    wire.reply(REASONING, ending="truncated")
    [finish] = await ask(await make(provider).resolve(LOCAL_USER, model=name))
    assert finish.reason == "truncated"


@pytest.mark.parametrize("apart", [False, True])
async def test_a_compatible_server_s_reasoning_model_streams_its_answer(wire, make, apart):
    gate = threading.Event()
    start = ["Five"] if apart else [REASONING, "\n</think>", "Five"]
    wire.reply([*start, gate, "."], thinking=REASONING if apart else "")
    stream = (await make("compatible").resolve(LOCAL_USER, model="deepseek-r1-distill")).stream(PROMPT)
    assert await anext(stream) == Text("Five")
    gate.set()
    assert text_of([event async for event in stream]) == "."
    assert wire.requests[0]["max_tokens"] == 1024 + 4096


@pytest.mark.parametrize("provider", ["ollama", "compatible"])
async def test_unforeseen_reasoning_is_taken_back_and_then_foreseen(wire, make, provider):
    model = await make(provider).resolve(LOCAL_USER)
    for text in (BARE, BARE, ANSWER, ANSWER):
        wire.reply(text)
    first, second, third, fourth = [await ask(model) for _ in range(4)]
    assert kept(first) == text_of(second) == text_of(third) == ANSWER
    assert fourth[0] == Text("The")  # it has stopped reasoning, so it is no longer held back


@pytest.mark.parametrize("provider", ["ollama", "compatible", "groq", "anthropic"])
async def test_a_reply_holds_only_characters_that_can_be_stored(wire, make, provider):
    wire.reply(["a\0b ", "\ud83d", "\ude00", " \udc00 \ud800", "."])
    assert text_of(await ask(await make(provider).resolve(LOCAL_USER))) == "a\ufffdb 😀 \ufffd \ufffd."
