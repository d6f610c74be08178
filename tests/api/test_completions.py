"""The OpenAI-style routes, through the official client."""

import io
import json
import random
import threading
from http.client import HTTPConnection

import httpx
import openai
import pytest

from rag.chat.transcript import RULE, transcript
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Answer, Sentence, Source, User
from tests.support.texts import BRIDGE, LEASE, TELESCOPE
from tests.support.waiting import eventually, settled
from tests.support.wire import Reply, WireServer
from ui.api import streaming
from ui.api.completions import CompletionReply
from ui.server import background_api

WORK = "Work / 2025 ü"
RENT = "What is the monthly rent?"
RIGHT = "The monthly rent is 2,400 euros."
DUE = "It is due on the first working day of each month."
FILES = {
    WORK: {"lease.md": LEASE},
    "Sights": {"telescope.md": TELESCOPE, "bridge.md": BRIDGE},
    "Sheets": {"sales.csv": "Region,Amount\nNorth,10\nSouth,20\nNorth,5\n"},
}


@pytest.fixture(scope="module")
def served(tmp_path_factory, encoders):
    with WireServer() as wire:
        settings = Settings(data_dir=tmp_path_factory.mktemp("data"), **wire.settings("ollama"))
        with Services(settings, encoders) as services, background_api(services) as url:
            for collection, files in FILES.items():
                for name, text in files.items():
                    added = services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), collection)
                    settled(services, added.id)
            with openai.OpenAI(base_url=f"{url}/v1", api_key="unused", timeout=60) as client:
                yield services, wire, client


@pytest.fixture
def services(served):
    return served[0]


@pytest.fixture
def wire(served):
    served[1].default = f"{RIGHT} [1]"
    served[1].requests.clear()
    served[1].disconnected.clear()
    return served[1]


@pytest.fixture
def client(served):
    return served[2]


def complete(client, *turns, model=WORK, **options):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]
    return client.chat.completions.create(model=model, messages=messages, **options)


def texts(chunks):
    return (text for chunk in chunks if chunk.choices and (text := chunk.choices[0].delta.content))


def tokens(text, seed):
    """Character by character for 0, and else cut at random."""
    cuts = [n for n in range(1, len(text)) if not seed or random.Random(f"{seed} {n}").random() < 0.2]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def test_each_readable_collection_is_a_model(client, services, wire):
    services.library._catalog.users.ensure("bob")
    services.library.create_collection(User("bob"), "Private")
    assert [model.id for model in client.models.list()] == ["Sheets", "Sights", WORK]
    assert client.models.retrieve(WORK).id == WORK
    for name in ("gpt-4o", "Private"):
        with pytest.raises(openai.NotFoundError, match=f"no collection called “{name}”"):
            client.models.retrieve(name)
        for stream in (False, True):
            with pytest.raises(openai.NotFoundError, match=name):
                complete(client, RENT, model=name, stream=stream)
    assert not wire.requests


def test_an_answer_has_its_sources_and_doubts_in_the_text_and_as_fields(client, wire, services):
    wire.default = f"{RIGHT} [7] The landlord keeps a parrot called Admiral [1]."
    reply = complete(client, RENT)
    answer, _, rest = reply.choices[0].message.content.partition(RULE)
    assert answer == f"{RIGHT} [1] The landlord keeps a parrot called Admiral. [1] *(not confirmed)*"
    assert rest.startswith("**Sources**\n\n- [1] lease.md") and "1 of 2 statements confirmed" in rest
    fields = reply.footnote
    assert [each["verdict"] for each in fields["sentences"]] == ["supported", "unsupported"]
    assert [each["document"] for each in fields["sources"]] == ["lease.md"]
    assert (fields["outcome"], fields["notice"], fields["conversation_id"]) == ("answered", None, None)
    assert fields["coverage"] in rest
    assert (reply.model, reply.choices[0].finish_reason) == (WORK, "stop")
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens > 0
    assert services.conversations.list(LOCAL_USER) == []


def cost(millions):
    """A model's reply for a table's cell."""
    said = f"{millions} million pounds"
    return json.dumps({"q1": {"quotes": [f"cost {said}"], "value": said, "doubt": ""}})


EARLIER = [RENT, f"{RIGHT} [1] {DUE} [1]"]
WAYS = {
    "search": (
        WORK,
        [RENT],
        f"{RIGHT} [1] {DUE}\n[2]\n\n- The rent is 9 euros [1]\n\nSources:\n[1] lease.md",
    ),
    "search declined": (WORK, [RENT], "I can't find this in your documents."),
    "search without a hit": (WORK, ["Who won the 1966 World Cup?"], "England."),
    "summary": (WORK, ["Summarise lease.md"], f"{RIGHT} Notice takes three months."),
    "table": ("Sheets", ["Total Amount by Region"], ""),
    "compare": ("Sights", ["Compare the cost in these documents"], cost(41)),
    "rework": (WORK, [*EARLIER, "As a list"], f"- {RIGHT} [1]\n- {DUE} [1]"),
    "rework cited late": (
        WORK,
        [*EARLIER, "In Russian"],
        "Арендная плата вносится каждый месяц. Она вносится в первый рабочий день.",
    ),
    "outline": (WORK, ["What are the chapters?"], ""),
    "catalog": ("Sights", ["Which documents do I have?"], ""),
    "chat": (WORK, ["Hello"], ""),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_stream_joins_up_to_the_whole_answer(client, wire, way):
    model, turns, output = WAYS[way]
    streamed = set()
    for seed in range(3):
        wire.default = Reply(tokens(output, seed))
        chunks = list(complete(client, *turns, model=model, stream=True))
        streamed.add("".join(texts(chunks)))
    wire.default = Reply([output])
    whole = complete(client, *turns, model=model)
    answer = Answer.model_validate(whole.footnote)
    assert streamed == {whole.choices[0].message.content} == {transcript(answer)}
    assert chunks[-1].footnote["sentences"] == whole.footnote["sentences"]
    assert answer.route == way.split()[0]
    assert answer.outcome == ("not_found" if way.startswith("search ") else "answered")
    if way == "rework cited late":
        assert answer.answer.count("[1]") == 2
    if way == "summary":  # quotes stood in for it meanwhile
        assert "Notice takes three months" in answer.answer and DUE not in streamed.pop()
    if way == "search declined":
        assert streamed.pop().startswith(f"{output}{RULE}**Closest passages, not an answer**\n\n- lease.md")


def test_quotes_stream_alike(client, services, wire):
    services.providers.choose(LOCAL_USER, "quotes", None)
    try:
        whole = complete(client, RENT)
        streamed = "".join(texts(complete(client, RENT, stream=True)))
    finally:
        services.providers.choose(LOCAL_USER, "ollama", None)
    assert streamed == whole.choices[0].message.content and f"From lease.md:\n\n{RIGHT} [1]" in streamed
    assert "*No language model" in streamed and whole.usage.total_tokens == 0 and not wire.requests


def test_a_mended_sentence_goes_out_while_the_model_is_still_writing(client, wire):
    gate = threading.Event()
    wire.reply([RIGHT, " [7]", " It is ", gate, DUE.removeprefix("It is ")])
    pieces = texts(complete(client, RENT, stream=True))
    assert next(pieces) == f"{RIGHT} [1]"
    gate.set()
    assert next(pieces) == f" {DUE} [1]"
    assert "".join(pieces).startswith(RULE)


def test_a_comparison_goes_out_row_by_row(client, wire):
    gate = threading.Event()
    wire.reply(cost(12))
    wire.reply([gate, cost(41)])
    pieces = texts(complete(client, "Compare the cost in these documents", model="Sights", stream=True))
    assert next(pieces).startswith("| Document | Cost |\n| --- | --- |\n| bridge.md | **GBP 12,000,000")
    gate.set()
    assert "|\n\nCost: GBP 12,000,000 in bridge.md and GBP 41,000,000 in telescope.md." in "".join(pieces)


def test_what_chat_programs_send(client, wire):
    wire.reply(f"{RIGHT} [1] The landlord keeps a parrot called Admiral.")
    earlier = complete(client, RENT).choices[0].message
    wire.default = "Either party may end this lease by giving three months of written notice."
    messages = [
        {"role": "system", "content": "Speak like a pirate."},
        {"role": "developer", "content": [{"type": "text", "text": "Speak like a pirate."}]},
        {"role": "user", "content": RENT, "name": "me"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "pirate", "tool_call_id": "1"},
        earlier,
        {
            "role": "user",
            "content": [{"type": "text", "text": t} for t in ("What is the", "lease's notice?")],
        },
    ]
    with client.chat.completions.stream(
        model=WORK,
        messages=messages,
        stream_options={"include_usage": True},
        temperature=2,
        n=1,
        tool_choice="auto",
        tools=[{"type": "function", "function": {"name": "f"}}],
        extra_body={"chat_id": "7", "stop": None},
    ) as stream:
        chunks = [event.chunk for event in stream if event.type == "chunk"]
        final = stream.get_final_completion()
    assert final.choices[0].message.content.startswith(wire.default)
    assert chunks[0].choices[0].delta.role == "assistant" and len({chunk.id for chunk in chunks}) == 1
    assert chunks[-1].choices == [] and chunks[-1].usage.completion_tokens > 0
    assert [chunk.choices[0].finish_reason for chunk in chunks[-3:-1]] == [None, "stop"]
    _, question = (message["content"] for message in wire.requests[-1]["messages"])
    assert f"{RENT}\n<answer>\n{RIGHT} The landlord keeps a parrot called Admiral.\n</answer>" in question
    assert "What is the\nlease's notice?" in question and "pirate" not in json.dumps(wire.requests)


@pytest.mark.parametrize(
    ("turns", "options", "cause"),
    [
        ([[{"type": "image_url", "image_url": {"url": "data:,"}}]], {}, "image_url"),
        ([RENT], {"n": 2}, "`n` must be 1"),
        ([RENT], {"tool_choice": "required"}, "tool_choice"),
        ([RENT], {"tool_choice": {"type": "function", "function": {"name": "f"}}}, "tool_choice"),
        ([RENT], {"function_call": {"name": "f"}}, "function_call"),
        ([RENT], {"response_format": {"type": "json_object"}}, "json_object"),
        ([RENT], {"modalities": ["text", "audio"]}, "modalities"),
        ([RENT, "The rent"], {}, "must end with the user"),
        ([], {}, "must end with the user"),
        ([" "], {"stream": True}, "empty"),
    ],
)
def test_what_cannot_be_honoured_is_refused(client, wire, turns, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause) as raised:
        complete(client, *turns, **options)
    assert raised.value.type == "invalid_input" and not wire.requests


def test_an_answer_that_is_cut_off_says_so(client, wire):
    wire.default = Reply(f"{RIGHT} It is", ending="truncated")
    whole = complete(client, RENT).choices[0]
    assert whole.finish_reason == "length" and "length limit" in whole.message.content
    assert list(complete(client, RENT, stream=True))[-1].choices[0].finish_reason == "length"


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_before_any_text_is_an_http_error_and_is_not_retried(client, wire, stream):
    wire.fail(404, "model not found")
    with pytest.raises(openai.InternalServerError, match="wire-model") as raised:
        complete(client, RENT, stream=stream)
    assert raised.value.status_code == 502 and len(wire.requests) == 1


def test_a_failure_in_mid_stream_is_raised_after_what_was_final(client, wire):
    wire.reply(f"{RIGHT} It is due on", ending="dropped")
    got = []
    with pytest.raises(openai.APIError, match="Ollama"):
        got.extend(texts(complete(client, RENT, stream=True)))
    assert got[0] == f"{RIGHT} [1]" and got[1].startswith(f"{RULE}**Sources**") and len(got) == 2


def test_heartbeats_fill_a_silence_and_hanging_up_stops_the_model(client, wire, monkeypatch):
    monkeypatch.setattr(streaming, "HEARTBEAT_SECONDS", 0.02)
    wire.reply([], ending="hang")
    asked = {"model": WORK, "messages": [{"role": "user", "content": RENT}], "stream": True}
    with httpx.stream("POST", f"{client.base_url}chat/completions", json=asked, trust_env=False) as reply:
        lines = reply.iter_lines()
        assert next(lines) == ": heartbeat"
        eventually(lambda: wire.requests)
    assert wire.disconnected.wait(30)


def test_hanging_up_on_a_whole_answer_stops_the_model(client, wire):
    wire.reply([], ending="hang")
    asked = json.dumps({"model": WORK, "messages": [{"role": "user", "content": RENT}]})
    connection = HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", "/v1/chat/completions", asked, {"Content-Type": "application/json"})
    eventually(lambda: wire.requests)
    connection.close()
    assert wire.disconnected.wait(30)


def test_an_image_in_an_earlier_turn_is_passed_over_and_said(client, wire):
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    reply = complete(client, [image], "", [image, {"type": "text", "text": "Hello"}], "Hello.", RENT)
    text = reply.choices[0].message.content
    assert text.startswith(RIGHT) and "passed over" in text and "passed over" in reply.footnote["notice"]
    assert "data:," not in json.dumps(wire.requests)


@pytest.mark.parametrize(
    ("sources", "sentences", "omitted"),
    [(10, 10, None), (200, 10, ["sources.text"]), (10, 2000, ["sources.text", "sentences", "answer"])],
)
def test_no_line_of_a_stream_is_too_long_for_a_client_and_nothing_is_lost(sources, sentences, omitted):
    place = {"id": "p", "document_id": "d", "document": "a.md", "pages": [], "section": "", "version": ""}
    said = "Аренда стоит пять евро 😀\u2028\x01" * 2
    answer = Answer(
        answer=said * sentences,
        outcome="answered",
        provider="quotes",
        sources=[Source(**place, n=n, text=said * 20, start=0, end=1) for n in range(sources)],
        sentences=[Sentence(text=said)] * sentences,
    )
    reply = CompletionReply(WORK, include_usage=False)
    lines = (reply.chunks(answer.answer) + reply.chunks(answer)).splitlines()
    assert max(map(len, lines)) < 2**16
    chunks = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]
    assert "".join(each["choices"][0]["delta"].get("content", "") for each in chunks) == answer.answer
    fields, parts = chunks[-1]["footnote"], "".join(each.get("footnote_part", "") for each in chunks)
    assert fields.get("omitted") == omitted and len(Answer.model_validate(fields).sources) == sources
    assert (json.loads(parts) if omitted else fields) == answer.model_dump(mode="json")
