"""`ask` and `upload`, through the real gradio_client and a real server."""

import os
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError, AuthenticationError

from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER
from tests.support.files import zipped
from tests.support.server import page_server
from tests.support.teams import bearer, hash_cheaply, join
from tests.support.waiting import eventually
from tests.support.wire import WireServer
from ui.web import endpoints

FEE, QUESTION = "The mooring fee is $5 a night.", "What is the mooring fee?"
SPILLS = 1_500_000  # bytes: too many for Starlette to keep in memory


@contextmanager
def started(folder, encoders):
    (temporary := folder / "temporary").mkdir()
    with WireServer(f"{FEE} [1]") as wire, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
        patch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        patch.setenv("GRADIO_TEMP_DIR", str(temporary))
        patch.setattr("tempfile.tempdir", str(temporary))
        settings = Settings(data_dir=folder / "data", max_upload_mb=2, **wire.settings("compatible"))
        with (
            Services(settings, encoders) as services,
            page_server(services) as url,
        ):
            yield SimpleNamespace(url=url, services=services, wire=wire, temporary=temporary)


@pytest.fixture(scope="class")
def app(tmp_path_factory, encoders):
    with started(tmp_path_factory.mktemp("app"), encoders) as app:
        yield app


def connect(app, token=None):
    options = {"verbose": False, "analytics_enabled": False, "download_files": False}
    return closing(Client(app.url, headers=bearer(token) if token else None, **options))


@pytest.fixture
def file(tmp_path):
    def file(name, content=FEE):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return handle_file(tmp_path / name)

    return file


def copies(app):
    """The files in the temporary folder, with those that are open and have no name."""
    found = [str(path) for path in app.temporary.rglob("*") if path.is_file()]
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            found.append(str(link.readlink()))
    return [path for path in found if path.startswith(f"{app.temporary}{os.sep}")]


def send(app, content, token=None):
    """The first half of an upload. Gives the ticket."""
    files, headers = {"files": ("sent.txt", content)}, bearer(token) if token else {}
    return (
        httpx.post(f"{app.url}/gradio_api/upload", files=files, headers=headers).raise_for_status().json()[0]
    )


class TestWithoutAccounts:
    @pytest.fixture(scope="class")
    @staticmethod
    def client(app):
        with connect(app) as client:
            yield client

    def test_the_two_endpoints_are_listed_with_their_parameters(self, client):
        listed = client.view_api(return_format="dict")["named_endpoints"]
        assert {name: [each["parameter_name"] for each in listed[name]["parameters"]] for name in listed} == {
            "/ask": [
                "question",
                "collection",
                "conversation_id",
                "documents",
                "provider",
                "model",
                "research",
            ],
            "/upload": ["files", "collection"],
        }

    def test_upload_ask_and_follow_up(self, app, client, file):
        files = [file("契約 (1).txt"), file("empty.txt", ""), file("a.zip", zipped({"b.txt": "Bees swarm."}))]
        added = client.predict(files, "Harbour", api_name="/upload")
        assert [(each["name"], each["status"]) for each in added] == [
            ("契約 (1).txt", "ready"),
            ("empty.txt", "failed"),
            ("a.zip", "ready"),
            ("a.zip/b.txt", "ready"),
        ]
        answer = client.predict(QUESTION, "Harbour", api_name="/ask")
        assert (answer["answer"], answer["sources"][0]["document"]) == (f"{FEE} [1]", "契約 (1).txt")
        assert answer["sentences"][0]["verdict"] == "supported"
        client.predict("Is that fee for a night?", conversation_id=answer["conversation_id"], api_name="/ask")
        assert QUESTION in str(app.wire.requests[-1]["messages"])
        with pytest.raises(AppError, match="research"):
            client.predict(QUESTION, "Harbour", research="perhaps", api_name="/ask")

    def test_an_answer_streams_and_cancelling_stops_the_model(self, app, client, file):
        client.predict(file("fees.txt"), api_name="/upload")
        rest = threading.Event()
        app.wire.reply(["The mooring fee ", rest, "is $5 a night [1]."])
        job = client.submit(QUESTION, api_name="/ask")
        eventually(lambda: job.outputs() and job.outputs()[-1]["answer"].strip() == "The mooring fee")
        rest.set()
        assert job.result()["outcome"] == "answered"

        app.wire.reply("The fee is", ending="hang")
        job = client.submit(QUESTION, api_name="/ask")
        eventually(lambda: any(each["answer"] for each in job.outputs()))
        job.cancel()
        assert app.wire.disconnected.wait(30)

    def test_leaving_stops_a_silent_model(self, app, client, file):
        client.predict(file("fees.txt"), api_name="/upload")
        app.wire.disconnected.clear()
        app.wire.requests.clear()
        app.wire.reply("", ending="hang")
        (index,) = (each["id"] for each in client.config["dependencies"] if each["api_name"] == "ask")
        body = {"data": [QUESTION, *[None] * 5], "fn_index": index, "session_hash": "leaving"}
        httpx.post(f"{app.url}/gradio_api/queue/join", json=body).raise_for_status()
        with httpx.stream("GET", f"{app.url}/gradio_api/queue/data?session_hash=leaving"):
            eventually(lambda: app.wire.requests)
        assert app.wire.disconnected.wait(30)

    def test_failures_name_their_cause(self, client):
        for arguments, cause in [
            ({"question": " "}, "empty"),
            ({"question": 7}, "bad value for question"),
            ({"question": QUESTION, "collection": "Nope"}, "Nope"),
            ({"question": QUESTION, "provider": "anthropic"}, "ANTHROPIC_API_KEY"),
        ]:
            with pytest.raises(AppError, match=cause):
                client.predict(**arguments, api_name="/ask")

    def test_a_path_or_an_address_is_not_taken_for_an_upload(self, app, client, tmp_path):
        (inside := app.temporary / "inside.txt").write_text("In Gradio's own folder.")
        (outside := tmp_path / "outside.txt").write_text("Elsewhere on the server.")
        (index,) = (each["id"] for each in client.config["dependencies"] if each["api_name"] == "upload")
        for place in (str(inside), str(outside), f"{app.wire.url}/leak.txt"):
            for given in (place, {"path": place}, {"path": place, "meta": {"_type": "gradio.FileData"}}):
                body = {"data": [[given], "Stolen"], "fn_index": index, "session_hash": "paths"}
                httpx.post(f"{app.url}/gradio_api/queue/join", json=body).raise_for_status()
                reply = httpx.get(f"{app.url}/gradio_api/queue/data?session_hash=paths", timeout=60).text
                assert "was not sent with this call" in reply or "bad value" in reply
        inside.unlink()
        assert "Stolen" not in [each.name for each in app.services.library.collections(LOCAL_USER)]
        assert (copies(app), [call for call in app.wire.calls if "leak" in call.path]) == ([], [])

    def test_the_size_limit_holds_for_a_file_and_for_all_of_a_call(self, app, client, file):
        for files in ([file("huge.bin", bytes(2 * SPILLS))], [file("large.bin", bytes(SPILLS))] * 2):
            with pytest.raises(httpx.HTTPStatusError, match="413"):
                client.predict(files, api_name="/upload")
            eventually(lambda: not copies(app), 30)

    def test_no_copy_outlasts_its_call_or_waits_for_ever(self, app, client, file, monkeypatch):
        client.predict([file("large.bin", bytes(SPILLS))], api_name="/upload")
        with pytest.raises(AppError, match="bad value"):
            client.predict([file("large.bin", bytes(SPILLS))], 7, api_name="/upload")
        assert copies(app) == []

        ticket = send(app, bytes(SPILLS))
        assert len(copies(app)) == Path("/proc/self/fd").exists()
        client.predict([ticket], api_name="/upload")
        monkeypatch.setattr(endpoints, "HOLD_SECONDS", 0)
        forgotten = send(app, bytes(SPILLS))
        eventually(lambda: not copies(app), 30)
        for each in (ticket, forgotten):
            with pytest.raises(AppError, match="was not sent"):
                client.predict([each], api_name="/upload")


class TestWithAccounts:
    @pytest.fixture(scope="class")
    @staticmethod
    def tokens(app, tmp_path_factory):
        hash_cheaply(app.services)
        tokens = {name: join(app.services, name)[1] for name in ("ada", "reader", "writer", "other")}
        (path := tmp_path_factory.mktemp("hers") / "fees.txt").write_text(FEE)
        with connect(app, tokens["ada"]) as client:
            client.predict([handle_file(path)], "Deals", api_name="/upload")
        for name, access in (("reader", "read"), ("writer", "write")):
            app.services.sharing.set(LOCAL_USER, "Deals", Share(user=name, access=access))
        return tokens

    @pytest.mark.parametrize("token", [None, "fn_guess"])
    def test_a_stranger_can_neither_connect_nor_send_a_file(self, app, tokens, token):
        with pytest.raises(AuthenticationError):
            connect(app, token)
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            send(app, b"Hello.", token)

    def test_a_reader_asks_and_cannot_upload(self, app, tokens, file):
        with connect(app, tokens["reader"]) as client:
            assert client.predict(QUESTION, "ada/Deals", api_name="/ask")["sources"][0]["text"] == FEE
            with pytest.raises(AppError, match="read"):
                client.predict([file("large.bin", bytes(SPILLS))], "ada/Deals", api_name="/upload")
        assert "large.bin" not in [each.name for each in app.services.library.documents(LOCAL_USER, "Deals")]
        assert copies(app) == []

    def test_a_writer_uploads(self, app, tokens, file):
        with connect(app, tokens["writer"]) as client:
            (added,) = client.predict([file("bees.txt", "Bees swarm.")], "ada/Deals", api_name="/upload")
        assert app.services.library.document(LOCAL_USER, added["id"]).collection == "Deals"

    def test_another_user_reaches_neither_her_collection_nor_her_waiting_file(self, app, tokens, file):
        ticket = send(app, b"Her secret.", tokens["ada"])
        with connect(app, tokens["other"]) as client:
            with pytest.raises(AppError, match="There is no collection"):
                client.predict(QUESTION, "ada/Deals", api_name="/ask")
            with pytest.raises(AppError, match="There is no collection"):
                client.predict([file("mine.txt")], "ada/Deals", api_name="/upload")
            with pytest.raises(AppError, match="was not sent"):
                client.predict([ticket], api_name="/upload")
        with connect(app, tokens["ada"]) as client:
            assert client.predict([ticket], api_name="/upload")[0]["status"] == "ready"
