"""`rag mcp`, through the SDK's own client."""

import asyncio
import io
import sys
from contextlib import asynccontextmanager, closing, contextmanager

import pytest
from mcp import Client, StdioServerParameters

from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER
from storage.errors import FolderInUse
from storage.folder import DataFolder
from tests.support.pdfs import make_pdf
from tests.support.server import ROOT, clean_environment
from tests.support.texts import HANDBOOK, LEASE
from tests.support.waiting import eventually, settled
from tests.support.wire import WireServer
from ui.mcp.clients import Clients
from ui.mcp.server import create_server
from ui.server import background_api

RENT = {"question": "What is the monthly rent?"}
RULES = [
    f"Rule {n} says that the gate of field {n} stays shut until the sheep are counted." for n in range(45)
]


@contextmanager
def running_app(settings, encoders):
    with Services(settings, encoders) as services, background_api(services) as url:
        yield services, url


def add(services, name, data, collection="Work"):
    return settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(data), collection).id)


@asynccontextmanager
async def connected(settings, collection="Work", **options):
    with closing(Clients(settings, **options)) as clients:
        async with Client(create_server(clients, collection)) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def failure(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.structured_content
    return result.content[0].text


def is_free(settings):
    folder = DataFolder(settings.data_dir)
    try:
        folder.acquire()
    except FolderInUse:
        return False
    folder.release()
    return True


@pytest.fixture(scope="module")
def app(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("mcp")
    with WireServer() as wire:
        settings = Settings(data_dir=folder / "data", chunk_overlap=150, **wire.settings("ollama"))
        with running_app(settings, encoders) as (services, url):
            pages = [" ".join(RULES[start : start + 15]) for start in (0, 15, 30)]
            add(services, "farm/rules.pdf", make_pdf(folder / "rules.pdf", pages).read_bytes())
            add(services, "lease.md", LEASE.encode())
            add(services, "empty.txt", b"")
            add(services, "handbook.md", HANDBOOK.encode(), "Orchard")
            yield settings, services, wire, url


async def test_the_tools_are_described_and_read_only(tmp_path):
    async with connected(Settings(data_dir=tmp_path / "data")) as client:
        tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["search", "ask", "list", "read", "check"]
    for tool in tools:
        assert tool.description and tool.annotations.read_only_hint and tool.output_schema["properties"]
        assert all(each.get("description") for each in tool.input_schema["properties"].values())
    assert not (tmp_path / "data").exists()


async def test_list_and_search(app):
    async with connected(app[0]) as client:
        first = await call(client, "list", limit=2)
        assert [each["name"] for each in first["collections"]] == ["Orchard", "Work"]
        assert [each["status"] for each in first["documents"]] == ["failed", "ready"] and first["total"] == 3
        rest = await call(client, "list", offset=first["next_offset"])
        assert [each["name"] for each in rest["documents"]] == ["lease.md"] and rest["next_offset"] is None
        rules = await call(client, "list", containing="RULES")
        assert (rules["total"], rules["documents"][0]["about"]["language"]) == (1, "en")
        assert "“Orchard”, “Work”" in await failure(client, "list", collection="Wrok")

        rent, pears = await asyncio.gather(
            call(client, "search", query="rent", size=1),
            call(client, "search", query="pears", collection="Orchard"),
        )
        assert [hit["document"] for hit in rent["passages"]] == ["lease.md"]
        opened = await call(client, "read", document=pears["passages"][0]["document_id"])
        assert opened["document"]["name"] == "handbook.md"
        assert "no document “x.md”" in await failure(client, "search", query="rent", documents=["x.md"])
        assert "empty" in await failure(client, "search", query=" ")


async def test_read_gives_all_of_a_document_once_in_bounded_parts(app):
    async with connected(app[0]) as client:
        rules, parts, offset = {"document": "farm/rules.pdf"}, [], 0
        while offset is not None:
            part = await call(client, "read", **rules, offset=offset, max_characters=1500)
            parts.append(" ".join(each["text"] for each in part["passages"]))
            offset = part["next_offset"]
        assert " ".join(parts).split() == " ".join(RULES).split()
        assert len(parts) > 2 and max(map(len, parts)) <= 1500
        second = (await call(client, "read", **rules, first_page=2, last_page=2))["passages"]
        assert all(2 in each["pages"] for each in second) and RULES[20] in str(second)
        for arguments, cause in [
            (rules | {"first_page": 4}, "has 3 pages"),
            (rules | {"first_page": 3, "last_page": 2}, "is after"),
            (rules | {"offset": 99}, "past the end"),
            (rules | {"max_characters": 10**6}, "40000"),
            ({"document": "lease.md", "first_page": 1}, "has no pages"),
            ({"document": "empty.txt"}, "no text of “empty.txt”"),
            ({"document": "../collections"}, "no document"),
            ({"document": "nothing"}, "no document"),
        ]:
            assert cause in await failure(client, "read", **arguments)


async def test_ask_marks_doubts_reports_failures_and_stores_nothing(app):
    settings, services, wire, _ = app
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    async with connected(settings) as client:
        wire.reply("The monthly rent is 2,400 euros. The landlord keeps a parrot called Admiral.")
        answer = (await client.call_tool("ask", RENT, progress_callback=note)).structured_content
        wire.fail(404, "model not found")
        assert "wire-model" in await failure(client, "ask", **RENT)
    assert answer["answer"].endswith(
        "euros. [1] The landlord keeps a parrot called Admiral. *(not confirmed)*"
    )
    assert answer["verdicts"][1].startswith("Not confirmed: “The landlord keeps a parrot")
    assert [(each["n"], each["document"]) for each in answer["sources"]] == [(1, "lease.md")]
    assert [each["verdict"] for each in answer["sentences"]] == ["supported", "unsupported"]
    assert "Asking wire-model" in progress and services.conversations.list(LOCAL_USER) == []


async def test_cancelling_a_question_stops_the_model(app):
    settings, _, wire, _ = app
    wire.requests.clear()
    wire.reply("word " * 3000, delay=0.02)
    async with connected(settings) as client:
        asking = asyncio.create_task(client.call_tool("ask", RENT))
        await asyncio.to_thread(eventually, lambda: wire.requests)
        asking.cancel()
        assert await asyncio.to_thread(wire.disconnected.wait, 30)


async def test_it_lets_go_of_the_folder_and_follows_the_app_as_it_starts_and_stops(settings, encoders):
    async def names(client):
        return [each["name"] for each in (await call(client, "list"))["documents"]]

    async with connected(settings, None, idle_seconds=0.05) as client:
        assert await names(client) == []
        await asyncio.to_thread(eventually, lambda: is_free(settings))
    async with connected(settings, None, idle_seconds=600) as client:
        with running_app(settings, encoders) as (services, _):
            add(services, "lease.md", LEASE.encode(), None)
            assert await names(client) == ["lease.md"]
        assert await names(client) == ["lease.md"] and not is_free(settings)
    assert is_free(settings)


async def test_a_question_outlives_the_app_that_was_answering_it(tmp_path, encoders):
    with WireServer("The monthly rent is 2,400 euros.") as wire:
        settings = Settings(data_dir=tmp_path / "data", **wire.settings("ollama"))
        wire.reply("The", ending="hang")
        async with connected(settings) as client:
            with running_app(settings, encoders) as (services, _):
                add(services, "lease.md", LEASE.encode())
                asking = asyncio.create_task(call(client, "ask", **RENT))
                await asyncio.to_thread(eventually, lambda: wire.requests)
            assert (await asking)["answer"] == "The monthly rent is 2,400 euros. [1]"


async def test_on_a_teams_server_it_reaches_what_its_token_may_read(settings, encoders, tmp_path):
    with running_app(settings, encoders) as (services, url):
        add(services, "lease.md", LEASE.encode())
        private = add(services, "handbook.md", HANDBOOK.encode(), "Private")
        for name in ("ada", "bob"):
            services.accounts.add(LOCAL_USER, name, "a long enough password")
        services.sharing.set(LOCAL_USER, "Work", Share(user="bob", access="read"))
        token = services.tokens.add(LOCAL_USER, "editor", "bob").token
        async with connected(Settings(data_dir=tmp_path / "bob", url=url, token=token), "ada/Work") as client:
            assert "Private" not in str(await call(client, "list"))
            assert "2,400" in str(await call(client, "read", document="lease.md"))
            assert "no document" in await failure(client, "read", document=private.id)
            assert "no collection" in await failure(client, "ask", **RENT, collection="ada/Private")
        async with connected(Settings(data_dir=tmp_path / "bob", url=url)) as client:
            assert "RAG_TOKEN" in await failure(client, "list")


async def test_over_stdio(app):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "ui.cli", "mcp", "--collection", "Orchard"],
        env=clean_environment(app[0].data_dir, {"PYTHONPATH": str(ROOT)}),
        cwd=app[0].data_dir.parent,
    )
    strays = []

    async def watch(message):
        strays.append(message)

    async with Client(command, mode="legacy", message_handler=watch) as client:
        found = await call(client, "search", query="When are pears picked?")
        assert "no document" in await failure(client, "read", document="lease.md")
    assert found["passages"][0]["document"] == "handbook.md" and not strays


async def test_check_gives_each_verdict_with_its_evidence(app):
    async with connected(app[0]) as client:
        checked = await call(client, "check", text="The monthly rent is 2,600 euros.")
        assert "empty" in await failure(client, "check", text=" ")
    (sentence,) = checked["sentences"]
    assert (sentence["verdict"], sentence["evidence"][0]["document"]) == ("contradicted", "lease.md")
    assert sentence["evidence"][0]["text"] == "The monthly rent is 2,400 euros."
    assert checked["verdicts"][0] == "0 of 1 statement confirmed · 1 contradicted"
    assert sentence["reason"] in checked["verdicts"][1]
