"""Ada has one of everything. Each route and page event is called with her things, by others and by her."""

import asyncio
import base64
import json
import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select
from starlette.routing import Mount

from rag.evaluation.types import RunPlan
from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER as ADA
from rag.types import Column
from storage.schema import metadata
from tests.support.asking import ask
from tests.support.evaluating import ended
from tests.support.pdfs import make_pdf
from tests.support.teams import PASSWORD, bearer, hash_cheaply, join
from tests.support.waiting import eventually
from tests.support.wire import MODEL, WireServer
from tests.teams import ways_in
from ui.web.panels.grids import GridActions, GridPlanning

# No caller sends these, so a reply that holds one has leaked it.
IN_HER_DOCUMENT, ONLY_HERS = "Zanzibar", "Quillfeather"
COLLECTION, QUESTION = "ada/Deals", "What does a mooring cost?"
CASES = [{"id": "fee", "question": QUESTION, "answers": ["$12"]}]
COLUMN = {"name": "Fee", "question": QUESTION}
OPEN = {"GET /healthz", "GET /readyz"}
# They answer without an error and without her data: with the caller's own collection, or "the file is gone".
HARMLESS = {
    *("open_collection", "show_source", "list_folders", "greet", "stop_answer", "stop_check"),
    *("open_conversation", "conversation_revision", "choose_provider", "choose_wait", "show_provider"),
    "show_offer",
}
FOR_ADMINISTRATORS = {
    *("GET /metrics", "GET /rag/doctor", "GET /rag/backup", "POST /rag/users", "POST /rag/folders"),
    *("GET /rag/folders", "POST /rag/recovered", "save_key", "forget_key", "pull_model", "add_folder"),
    "save_working_key",
}
GRID_EVENTS = {*vars(GridActions), *vars(GridPlanning)}
DESTRUCTIVE = re.compile("DELETE|delete|remove|revoke|rename|roll|promote|reject|password")
NOT_REACHED = re.compile("bad value|There is no|Only |Footnote failed|Field required|Input should")


class Belongings:
    def __init__(self, services, wire, folder):
        self.services, self.wire, self.folder = services, wire, folder
        self.answer = self.run = None
        make_pdf(folder / f"{IN_HER_DOCUMENT}.pdf", [f"A mooring at {IN_HER_DOCUMENT} costs $12."])

    def renew(self):
        """The answer and the run are slow to make, so they stay while they are whole."""
        services, evaluations = self.services, self.services.evaluations
        if "colleague" not in (each.name for each in services.accounts.all(ADA)):
            join(services, "colleague")  # since the first account has guards of its own
        folder = services.folders.add(ADA, str(self.folder), "Deals")
        services.folders.sync(ADA, folder.id, bring_back=folder.left_out)
        eventually(lambda: all(each.status == "ready" for each in services.library.documents(ADA, "Deals")))
        document = next(each for each in services.library.documents(ADA, "Deals") if each.pages).id
        answer, held = self.answer, {each.id: each.collection for each in services.conversations.list(ADA)}
        if (
            not answer
            or held.get(answer.conversation_id) != "Deals"
            or answer.sources[0].document_id != document
        ):
            answer = asyncio.run(ask(services, QUESTION, collection="Deals", provider="quotes"))
            self.answer, self.run = answer, None
        conversation, message = answer.conversation_id, answer.message_id
        services.conversations.rename(ADA, conversation, ONLY_HERS)
        evaluations.marks.mark(ADA, conversation, message, right=True)
        plan = RunPlan(
            name=ONLY_HERS, questions=CASES, collection="Deals", configurations=[{"provider": "quotes"}]
        )
        promoted = {each.run_id for each in evaluations.promotion.log(ADA) if each.action == "approved"}
        if self.run not in {each.id for each in evaluations.runs(ADA)} - promoted:
            self.run = ended(evaluations, asyncio.run(evaluations.start(ADA, plan))[0]).id
        run = self.run
        decision = evaluations.promotion.reject(ADA, run, ONLY_HERS).id
        saved, token = evaluations.saved.save(ADA, plan).id, services.tokens.add(ADA, ONLY_HERS).id
        draft = asyncio.run(evaluations.drafts.start(ADA, "Deals", 1, "compatible", MODEL)).id
        fix = {"conversation_id": conversation, "answer_id": message, "provider": "ollama", "model": MODEL}
        # The passage is the caller's own copy, so here it has no secret, but points at her document.
        source = answer.sources[0].model_dump() | {"text": "A mooring", "document": "a.pdf", "section": ""}
        columns = [Column(**COLUMN), Column(name="Berth", question="Which berth?")]
        grid = services.grids.create(ADA, columns, collection="Deals", provider="quotes", start=False).id
        services.column_sets.save(ADA, "Checklist", [Column(name=ONLY_HERS, question="Who?")], replace=True)
        self.hers = {
            "grid_id": [grid],
            "collection": [COLLECTION],
            "name": [COLLECTION, "ada", "colleague"],
            "model": [COLLECTION],
            "collection_id": [services.library.collection_id(ADA, COLLECTION)],
            "id": [document, conversation, run, saved, token, folder.id, decision, draft],
            **{key: [document] for key in ("document_id", "document")},
            "documents": [[document]],
            "source": [source],
            "conversation_id": [conversation],
            **{key: [message] for key in ("message_id", "answer_id")},
            **{key: [run] for key in ("run_id", "run")},
            "version": [services.conversations.messages(ADA, conversation)[0].id],
            "ids": [[run]],
            "decision_id": [decision],
            "saved": [saved],
            "draft_id": [draft],
            "token_id": [token],
            "folder_id": [folder.id],
            "plan": [{"questions": CASES, "collection": COLLECTION}],
            "request": [
                {"question": QUESTION, "collection": COLLECTION},
                {"question": QUESTION, "conversation_id": conversation},
                fix,
            ],
        }

    def values(self, way):
        line = json.dumps(CASES[0]).encode()
        plain = {
            **dict.fromkeys(("question", "query", "text"), QUESTION),
            **dict.fromkeys(("title", "new_name", "label", "why", "key"), "Other"),
            **dict.fromkeys(("right", "remove", "watch", "on_change", "writes", "is_admin"), True),
            **dict.fromkeys(("only_failed", "ticked", "reading", "always"), False),
            **dict.fromkeys(("page", "limit", "count"), 1),
            **dict.fromkeys(("position", "first"), 0),
            **{key: [] for key in ("choices", "quotes", "prices")},
            **{key: {} for key in ("filters", "ticks")},
            **dict.fromkeys(("questions", "cases"), CASES),
            **dict.fromkeys(("file", "files"), line),
            **dict.fromkeys(("password", "current"), PASSWORD),
            "data": base64.b64encode(line).decode(),
            "messages": [{"role": "user", "content": QUESTION}],
            "passages": [QUESTION],
            "search": "",
            "about": {"period": "FY2026"},
            "correction": None,
            "card": {"kind": "gap", "front": "A mooring costs _____.", "back": "$12"},
            "given": "12",
            "region": "page",
            "format": "json",
            "provider": "compatible",
            "address": self.wire.url,
            "url": "http://",  # refused, but only once the collection has been allowed
            "path": str(self.folder),
            "user": "*",
            "access": "write",
            "share": {"user": "*", "access": "write"},
        }
        # The same name means something else here.
        if way.name == "choose_wait":
            plain["wait"] = "quick"
        if "/v1/" not in way.name:
            plain["model"] = MODEL
        if re.search("read_questions|create_collection|/eval/|POST /rag/users$", way.name):
            plain["name"] = "questions.jsonl"
        if way.name.endswith("/table"):
            plain["format"] = "csv"
        if way.name.endswith("/grid"):
            plain |= {"name": "Other", "start": False}
        if re.search("/rag/(grids|column-sets)", way.name):
            plain |= {"name": "Other", "format": "csv", "provider": "quotes", "start": False, "value": "$9"}
            plain |= {"column": "Fee", "order": ["Berth", "Fee"], "set_name": "Checklist"}
            plain["columns"] = ["Fee"] if re.search("retry|rerun", way.name) else [COLUMN | {"name": "Cost"}]
        if way.name in GRID_EVENTS:
            plain |= {"title": "Checklist", "provider": "quotes", "model": None, "columns": [COLUMN]}
            plain |= {"column_id": "Fee", "column": COLUMN | {"id": "Fee"}, "value": "$9", "reviewed": False}
            plain["work"] = {"kind": "retry", "provider": "quotes"}
        if way.name == "check_text":
            plain["request"] = {"text": "A mooring costs $12.", "collection": COLLECTION}
        if re.search("POST /rag/check(/stream)?$", way.name):
            plain["text"] = "A mooring costs $12."
            del plain["file"]
        if way.name == "greet":
            plain["documents"] = 1
        if re.search("POST /rag/eval/(runs|saved)$", way.name):
            del plain["files"]
        hers = {name: values for name, values in self.hers.items() if name not in plain}
        return hers | {name: [value] for name, value in plain.items()}, hers.keys()

    def state(self):
        """Every row of the catalog, and what another could add to."""
        with self.services.library._catalog.database.read() as sql:
            rows = {
                name: set(map(repr, sql.execute(select(table)))) for name, table in metadata.tables.items()
            }
        conversation = self.hers["conversation_id"][0]
        counts = [len(rows[name]) for name in ("accounts", "synced_folders")] + [
            self.services.sharing.of(ADA, "Deals"),
            len(self.services.library.documents(ADA, "Deals")),
            len(self.services.conversations.messages(ADA, conversation)),
            len(self.services.tokens.all(ADA)),
            len(list(self.services.folder.root.glob("keys/*"))),
        ]
        return {row for table in rows.values() for row in table}, counts


@pytest.fixture(scope="module")
def app(tmp_path_factory, encoders):
    with WireServer() as wire:
        settings = Settings(data_dir=tmp_path_factory.mktemp("data"), **wire.settings("quotes"))
        with Services(settings, encoders) as services, ways_in.opened(services) as (client, routes, events):
            hash_cheaply(services)
            signed = bearer(join(services, "ada")[1])
            belongings = Belongings(services, wire, tmp_path_factory.mktemp(ONLY_HERS))
            belongings.renew()
            yield client, [*routes(), *events(signed)], belongings, signed


def walk(app, headers):
    """Yields each way in, whether it was given something of hers, and its reply. Nothing of hers changes."""
    _, ways, belongings, _ = app
    rows, counts = belongings.state()
    for way in ways:
        if way.name == "change_password":  # one's own, which ends no token
            continue
        values, hers = belongings.values(way)
        for arguments in way.variants(values):
            yield way.name, bool(hers & arguments.keys()), way.call(arguments, headers)
    rows_after, counts_after = belongings.state()
    assert (rows - rows_after, counts_after) == (set(), counts)


def test_a_stranger_gets_only_the_probes_and_the_sign_in_form(app):
    client, ways, _, signed = app
    assert {name for name, _, reply in walk(app, {}) if reply.status != 401} == OPEN
    assert {name for name, _, reply in walk(app, bearer("fn_guess")) if reply.status != 401} == OPEN
    (gradio,) = (each.app for each in client.app.routes if isinstance(each, Mount) and not each.path)
    paths = {"/config", "/openapi.json", "/gradio_api/queue/data", *gradio.openapi()["paths"]} - {"/"}
    for path in paths:
        assert client.get(re.sub(r"{.*?}", "x", path)).status_code == 401, path
    assert ("Sign in" in client.get("/").text, "gradio" in client.get("/").text) == (True, False)
    assert "gradio" in client.get("/", headers=signed).text
    assert len(ways) > 120
    hidden = {"/sign-in", "/sign-out", "/openapi.json", "/gradio_api/upload"}
    assert {route.path_format for route in iter_route_contexts(client.app.routes) if route.methods} == {
        *hidden,
        *client.app.openapi()["paths"],
    }


def test_another_user_gets_nothing_of_hers(app):
    for name, is_hers, reply in walk(app, bearer(join(app[2].services, "ben")[1])):
        assert IN_HER_DOCUMENT not in reply.text and ONLY_HERS not in reply.text, name
        assert reply.status not in (422, 500) and "Footnote failed" not in reply.text, name
        if name in FOR_ADMINISTRATORS:
            assert "only" in str(reply.error).lower(), name
        assert reply.error or not (is_hers or name == "check_text") or name in HARMLESS, name


def test_a_reader_gets_her_documents_and_nothing_else(app):
    services = app[2].services
    headers = bearer(join(services, "cy")[1])
    services.sharing.set(ADA, "Deals", Share(user="cy", access="read"))
    replies = [(name, reply.text) for name, _, reply in walk(app, headers)]
    assert [name for name, text in replies if ONLY_HERS in text] == []
    reading = {name for name, text in replies if IN_HER_DOCUMENT in text}
    assert {"POST /rag/search", "POST /v1/chat/completions", "show_document", "write", "ask"} <= reading
    assert {"POST /rag/check", "POST /rag/check/stream", "check_text"} <= reading


def test_her_tabs_stream_is_not_given_to_another_who_names_it(app):
    client, _, belongings, signed = app
    (write,) = (
        e["id"]
        for e in client.get("/config", headers=signed).json()["dependencies"]
        if e["api_name"] == "write"
    )
    arguments = {"request": belongings.hers["request"][0], "ticks": {}}
    ways_in.join_queue(client, write, arguments, signed, "tab").raise_for_status()
    for headers, is_given in ((bearer(join(belongings.services, "dee")[1]), False), (signed, True)):
        assert (
            IN_HER_DOCUMENT in client.get("/gradio_api/queue/data?session_hash=tab", headers=headers).text
        ) == is_given


def test_a_tab_that_was_loaded_for_another_does_not_act_as_her(app):
    client, ways, _, signed = app
    (who,) = (way for way in ways if way.name == "who_am_i")
    assert f'data-user="{ADA.id}"' in client.get("/", headers=signed).text
    statuses = [who.call({}, signed | {"X-Footnote-User": owner}).status for owner in (ADA.id, "another")]
    assert statuses == [200, 401]


def test_the_same_calls_get_through_when_she_makes_them(app):
    """Or the walks above would pass for being malformed."""
    _, ways, belongings, signed = app
    for way in sorted(ways, key=lambda way: bool(DESTRUCTIVE.search(way.name))):
        replies = (way.call(each, signed) for each in way.variants(belongings.values(way)[0]))
        assert any(not NOT_REACHED.search(reply.error or "") for reply in replies), way.name
        if DESTRUCTIVE.search(way.name):
            belongings.renew()
