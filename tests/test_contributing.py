"""The modules in CONTRIBUTING.md, dropped into a copy of Footnote that has no other change."""

import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.support.server import ROOT, clean_environment
from tests.support.waiting import eventually
from tests.support.wire import KEY, MODEL, WireServer

CARDS = (
    "BEGIN:VCARD\r\nVERSION:4.0\r\nFN:Harbour office\r\nTEL;TYPE=work:555 01\r\n 42\r\nEND:VCARD\r\n"
    "BEGIN:VCARD\r\nVERSION:4.0\r\nFN:Chandlery\r\nNOTE:Closed on Mondays\r\nEND:VCARD\r\n"
)
QUESTION = "What is the telephone number of the harbour office?"
FACT = "Telephone of Harbour office: 555 0142"

# What the page says of other kinds of module, beside its examples.
OWN_PROTOCOL = """
from rag.models.providers.base import Finish
from rag.vendors import SMALL, Vendor

VENDOR = Vendor("plain", "Plain", SMALL, adapter=__name__, models_path=None, preferred=("only",))

async def generate(chat, messages, emit):
    from rag.models.providers.faults import checked, connect

    async with connect(chat.endpoint) as client:
        reply = checked(chat.endpoint, await client.post("api/chat", json={"model": chat.model}))
    emit(reply.text.partition('"content": "')[2].partition('"')[0])
    return Finish("complete")
"""
ZIPPED_FORMAT = """
import zipfile
from rag.reading.blocks import Block, Reading
from rag.reading.format import BinaryFormat

def read(path, progress):
    return Reading([Block(zipfile.Path(path, "map.txt").read_text("utf-8"))])

def recognises(path, start):
    return start[:2] == b"PK" and start[30:37] == b"map.txt"

FORMATS = [BinaryFormat("mindmap", "a mind map", read, ".mind", recognises)]
"""


def zipped(name, content):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return data.getvalue()


@dataclass
class Copy:
    root: Path
    work: Path

    def command(self, *arguments, **variables):
        environment = clean_environment(self.work / "data", {"PYTHONPATH": str(self.root), **variables})
        environment = {name: value for name, value in environment.items() if not name.startswith("ACME_")}
        return {"args": [sys.executable, *arguments], "cwd": self.work, "env": environment, "text": True}

    def python(self, *arguments, **variables):
        return subprocess.run(**self.command(*arguments, **variables), capture_output=True, timeout=120)

    def rag(self, *arguments, **variables):
        ran = self.python("-m", "ui.cli", *arguments, "--json", **variables)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return json.loads(ran.stdout)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for package in ("rag", "storage", "ui"):
        shutil.copytree(ROOT / package, root / package)
    page = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    examples = re.findall(
        r'^```python\n("""(rag/(?:reading|vendors)/\S+\.py):.*?)^```', page, re.MULTILINE | re.DOTALL
    )
    assert len(examples) == 2
    others = (OWN_PROTOCOL, "rag/vendors/plain.py"), (ZIPPED_FORMAT, "rag/reading/kinds/mindmap.py")
    for source, name in (*examples, *others):
        with (root / name).open("x", encoding="utf-8") as module:
            module.write(source)
    return Copy(root, tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def wire():
    with WireServer(f"{FACT} [1].") as server:
        yield server


@pytest.fixture(scope="module")
def app(copy, wire):
    """A client of the copy's server, which has Acme's variables from `.env`, and the cards."""
    variables = {"ACME_BASE_URL": f"{wire.url}/compatible/v1", "ACME_API_KEY": KEY, "ACME_MODEL": MODEL}
    variables |= {"PLAIN_BASE_URL": wire.url, "LLM_PROVIDER": "acme"}
    (copy.work / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    (copy.work / "contacts.vcf").write_text(CARDS, newline="")
    command = copy.command("-m", "ui.cli", "serve", "--port", "0", "--no-browser")
    with subprocess.Popen(**command, stdout=subprocess.PIPE) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            copy.rag("ingest", "contacts.vcf")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.terminate()


def action(app, name, **arguments):
    """What the page's script calls."""
    components = app.get("/config").json()["components"]
    owner = next(each["id"] for each in components if name in (each["props"].get("server_fns") or []))
    body = {"session_hash": "tab", "component_id": owner, "fn_name": name, "data": arguments}
    return app.post("/gradio_api/component_server/", json=body).json()["result"]


def test_the_format_is_known_by_its_content_wherever_it_comes_from(app):
    mind_map = zipped("map.txt", "Buy rope.")
    files = {
        "no ending": CARDS,
        "cards.pdf": CARDS + "\r\n",
        "cut.vcf": CARDS[:-12],
        "post.zip": zipped("plan.mind", mind_map),
        "words.mind": "Only words.",
    }
    upload = [("files", (name, content)) for name, content in files.items()]
    app.post("/rag/documents", files=upload, data={"collection": "Uploads"}).raise_for_status()

    def read():
        listed = app.get("/rag/documents", params={"collection": "Uploads"}).json()["documents"]
        done = {each["name"]: each for each in listed if each["status"] in ("ready", "failed")}
        return done.keys() >= {*files} - {"post.zip"} | {"post.zip/plan.mind"} and done

    def text(name):
        passages = app.get(f"/rag/documents/{documents[name]['id']}/passages").json()["passages"]
        return "\n".join(passage["text"] for passage in passages)

    documents = eventually(read)
    assert FACT in text("no ending") and "VERSION" not in text("no ending")
    assert "holds contact cards" in documents["cards.pdf"]["warnings"][0]
    assert "cut short" in documents["cut.vcf"]["error"]
    assert text("post.zip/plan.mind") == "Buy rope."
    assert "holds plain text" in documents["words.mind"]["warnings"][0]


def test_the_provider_answers_from_the_format(app, copy, wire):
    answer = copy.rag("ask", QUESTION, "--provider", "acme", LLM_PROVIDER="quotes")
    assert (answer["provider"], answer["model"], answer["outcome"]) == ("acme", MODEL, "answered")
    assert "555 0142" in answer["answer"] and answer["sources"][0]["document"] == "contacts.vcf"
    assert FACT in wire.requests[-1]["messages"][-1]["content"]
    assert wire.calls[-1].headers["authorization"] == f"Bearer {KEY}"


def test_the_provider_is_in_the_page_the_doctor_and_evaluations(app, copy):
    shown = action(app, "show_provider", provider=None, model=None)
    assert (shown["provider"], shown["model"], shown["problem"]) == ("acme", MODEL, None)
    assert '<option value="acme" selected>Acme</option>' in shown["picker"]
    assert "ACME_API_KEY" in shown["help"]

    (check,) = (each for each in copy.rag("doctor")["checks"] if each["name"] == "Provider: acme")
    assert check["status"] == "ok" and "sent to Acme" in check["detail"]

    (copy.work / "questions.csv").write_text(f"question,answer\n{QUESTION},555 0142\n")
    ran = copy.python(
        "-m", "ui.cli", "eval", "run", "questions.csv", "--provider", "acme", "--fail-under", "1"
    )
    assert ran.returncode == 0 and f"acme {MODEL}" in ran.stdout, ran.stdout + ran.stderr


def test_a_provider_may_bring_its_own_protocol(app, wire):
    wire.reply([f"{FACT} [1]."])
    answer = app.post("/rag/query", json={"question": QUESTION, "provider": "plain"}).json()
    assert (answer["model"], answer["outcome"]) == ("only", "answered") and "555 0142" in answer["answer"]
    assert wire.calls[-1].path == "/api/chat"


def test_the_start_stays_light(copy):
    def imported(*arguments):
        ran = copy.python("-X", "importtime", *arguments)
        assert ran.returncode == 0
        return ran.stdout, set(re.findall(r"\| +([\w.]+)$", ran.stderr, re.MULTILINE))

    heavy = {"llama_index", "openai", "anthropic", "ollama", "httpx", "numpy", "lxml", "pypdfium2", "PIL"}
    usage, modules = imported("-m", "ui.cli", "ask", "--help")
    assert "acme" in usage and "rag.vendors" in modules and not heavy & modules
    _, modules = imported("-c", "import rag.reading.child, rag.reading.format as f; f.known_formats()")
    assert "rag.reading.parts" in modules and not {*heavy, "pydantic"} & modules


@pytest.mark.parametrize(
    ("name", "source", "complaint"),
    [
        ("vendors/other", OWN_PROTOCOL, "must set VENDOR to a Vendor named 'other'"),
        ("vendors/qdrant", OWN_PROTOCOL.replace('"plain"', '"qdrant"'), "QDRANT_API_KEY already"),
        ("reading/kinds/other", "", "must set FORMATS"),
        ("reading/kinds/other", ZIPPED_FORMAT, "declares 'mindmap', and so does another"),
    ],
    ids=["misnamed provider", "provider with another's variable", "no formats", "format twice"],
)
def test_a_mistaken_module_is_named(copy, name, source, complaint):
    module = copy.root / "rag" / f"{name}.py"
    module.write_text(source)
    try:
        ran = copy.python("-c", "import rag.reading.format as f; f.known_formats(); import rag.settings")
    finally:
        module.unlink()
    assert ran.returncode == 1 and complaint in ran.stderr
