"""Links, pasted text and saved answers, through one library and its API."""

import io
import os
import sys
from datetime import date
from uuid import uuid4

import httpx
import pytest

from rag import Footnote
from rag.grids.filling import fill
from rag.grounding.hearsay import HEARSAY
from rag.library.about.saved_answers import MARK
from rag.library.backups import Backups
from rag.library.links.addresses import LinkFailed
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Column
from tests.support.pdfs import make_pdf
from tests.support.site import page
from tests.support.waiting import settled
from tests.support.wire import WireServer
from ui.cli.main import main
from ui.server import background_api

FEE, DOGS = "A mooring costs $12 a night.", "Dogs are banned from the pier."
QUESTION = "What does a mooring cost?"


@pytest.fixture(scope="module")
def wire():
    with WireServer() as wire:
        yield wire


@pytest.fixture(scope="module")
def footnote(tmp_path_factory, encoders, wire):
    folder = tmp_path_factory.mktemp("links") / "data"
    settings = Settings(data_dir=folder, link_private_hosts="127.0.0.1", **wire.settings("quotes"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rag.footnote.Services", lambda settings, **_: Services(settings, encoders))
        footnote = Footnote(settings)
    with footnote:
        yield footnote


@pytest.fixture(scope="module")
def services(footnote):
    return footnote._services


@pytest.fixture(scope="module")
def http(services):
    with background_api(services) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def where():
    return {"collection": uuid4().hex}


def text_of(services, document):
    return services.library.reading(LOCAL_USER, document.id).text


def test_a_page_is_kept_with_its_address_and_cited_by_it(footnote, services, http, site, where):
    url = site.serve("/fees", page(f"<p>{FEE}</p><img src=/map.png><iframe src=/ad></iframe>", "Fees / 2027"))
    reply = http.post("/rag/links", json={"url": f"{url}#top"} | where)
    assert reply.status_code == 202
    document, today = settled(services, reply.json()["documents"][0]["id"]), date.today().isoformat()
    assert (document.name, document.url, document.fetched) == ("Fees - 2027.html", url, today)
    assert text_of(services, document) == f"Fees / 2027\n{FEE}"
    assert f"{url}</a>, fetched 20" in http.get(f"/rag/documents/{document.id}/file").text
    assert footnote.ask(QUESTION, **where).sources[0].place == f"Fees - 2027.html ({url}, fetched {today})"
    assert [path for path, _ in site.requests] == ["/fees"]
    for refused, status in (("http://10.0.0.7/", 400), ("file:///a.txt", 400), (f"{site.url}/gone", 422)):
        assert http.post("/rag/links", json={"url": refused} | where).status_code == status


def test_an_address_is_one_document_and_a_bad_refresh_keeps_it(footnote, services, site, where, tmp_path):
    urls = [site.serve(path, page(FEE)) for path in ("/a", "/b")]
    first, other = footnote.ingest(*urls, **where)
    assert (first.name, other.name) == ("Harbour fees.html", "Harbour fees (2).html")
    services.library.rename(LOCAL_USER, first.id, "mine.html")
    (again,) = footnote.ingest(urls[0], **where)
    assert (again.id, again.name, again.version) == (first.id, "mine.html", first.version)
    site.serve("/a", page(DOGS, "Another title"))
    changed = footnote.refresh("mine.html", **where)
    assert changed.id == first.id and DOGS in text_of(services, changed)
    site.serve("/sso/start", page("<p>Choose the organisation that you work for, to go on.</p>"))
    for reply, why in (
        ({"status": 500}, "500"),
        ({"status": 302, "Location": "/sso/start"}, "sign-in"),
        ({"body": page(f"<p>{FEE * 60}</p><input type=password>")}, "sign-in"),
        ({"body": "Try later", "type": "text/plain"}, "in place of the web page"),
    ):
        site.serve("/a", **reply)
        with pytest.raises(LinkFailed, match=f"{why}.*earlier snapshot is kept"):
            footnote.refresh("mine.html", **where)
    assert footnote.documents(**where) == [other, changed]
    site.serve("/a", status=301, Location=site.serve("/guides/oauth", page(FEE * 60)))
    assert footnote.refresh("mine.html", **where).version != changed.version
    (file := tmp_path / "mine.html").write_text(page("My own notes on the harbour."))
    assert footnote.ingest(file, **where)[0].url is None


def test_a_file_is_read_as_that_file_and_replaces_no_upload(footnote, services, site, where, tmp_path):
    make_pdf(pdf := tmp_path / "1706.03762.pdf", [FEE])
    footnote.ingest(pdf, **where)
    named = {"Content_Disposition": "attachment; filename*=UTF-8''..%2FGeb%C3%BChr.pdf"}
    paper, *others, refused = footnote.ingest(
        site.serve("/1706.03762", pdf.read_bytes(), type="application/octet-stream"),
        site.serve("/get.php?id=1", pdf.read_bytes(), **named),
        site.serve("/prices", "Boat,Fee\nЯхта,9\n".encode("koi8-r"), type="text/csv; charset=koi8-r"),
        site.serve("/report.pdf", page("<form>Sign in <input type=password></form>")),
        **where,
    )
    assert [each.name for each in (paper, *others)] == ["1706.03762 (2).pdf", "Gebühr.pdf", "prices.csv"]
    assert paper.pages == 1 and "Яхта" in text_of(services, others[1])
    assert (refused.status, "sign-in" in refused.error) == ("failed", True)
    site.serve("/1706.03762", b"%PDF-1.4 damaged")
    damaged = footnote.refresh(paper.id, **where)
    assert (damaged.status, damaged.version, damaged.url) == ("failed", paper.version, paper.url)


def test_the_command_takes_addresses_and_standard_input(services, http, site, where, monkeypatch, capsys):
    monkeypatch.setattr(Settings, "from_env", lambda **_: services.settings)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(DOGS.encode())))
    given = [site.serve("/c", page(FEE)), "ftp://a.example/", "-", "--title", "Pier rules"]
    assert main(["ingest", *given, "--collection", where["collection"]]) == 1
    out, err = capsys.readouterr()
    assert "Harbour fees.html" in out and "Pier rules.txt" in out
    assert "failed: ftp://a.example/: Only addresses" in err


def test_pasted_text_replaces_nothing(footnote, services, http, where):
    titled = [footnote.add_text(text, "In/out", **where) for text in (FEE, DOGS)]
    assert [(x.name, x.about.title) for x in titled] == [
        ("In-out.txt", "In/out"),
        ("In-out (2).txt", "In/out"),
    ]
    assert footnote.add_text(f"\n# Notes\n{FEE}", **where).name == "Notes.txt"
    assert "empty" in http.post("/rag/texts", json={"text": " \n"}).json()["error"]["message"]


async def test_a_saved_answer_is_cited_and_confirms_nothing(footnote, services, http, wire, where, tmp_path):
    def verdicts(reply):
        assert reply.is_success, reply.text
        return [
            (x["verdict"], x["reason"] == HEARSAY, bool(x["citations"])) for x in reply.json()["sentences"]
        ]

    def ask(**fields):
        return http.post("/rag/query", json={"question": QUESTION} | where | fields)

    source = footnote.add_text(FEE, "Fees", **where)
    for _ in range(2):
        wire.reply(f"{FEE[:-1]} [1]. {DOGS}")
    answer = ask(provider="ollama").json()
    path = f"/rag/conversations/{answer['conversation_id']}/messages/{answer['message_id']}/document"
    (saved,) = http.post(path).json()["documents"]
    assert saved["model_written"] and saved["collection"] == where["collection"]
    text = text_of(services, settled(services, saved["id"]))
    assert f"{FEE} {DOGS} (not confirmed)\nWritten from: Fees.txt" in text

    confirmed, hearsay = ("supported", False, True), ("unsupported", True, True)
    again = ask(provider="ollama")
    assert verdicts(again) == [confirmed, hearsay]
    assert [x["document"] for x in again.json()["sources"] if not x["model_written"]] == ["Fees.txt"]
    assert verdicts(ask()) == [confirmed]
    assert services.saved_answers.drawing_on(LOCAL_USER, source.id) == [saved["name"]]

    footnote.remove(source.id, forget_quotes=True, **where)
    (copy := tmp_path / "copy.txt").write_bytes(http.get(f"/rag/documents/{saved['id']}/file").content)
    footnote.remove(saved["id"], **where)
    footnote.ingest(copy, **where)
    assert footnote.correct("copy.txt", {"kind": "contract"}, **where).model_written
    assert set(verdicts(ask())) == {hearsay}
    checked = http.post("/rag/check", json={"text": f"{FEE} A mooring costs $15 a night."} | where)
    assert verdicts(checked) == [hearsay, ("unsupported", False, False)]
    context = services.tools.context(LOCAL_USER, where["collection"])
    ((_, cell),) = [each async for each in fill(context, context.scope[0], [Column(question=QUESTION)])]
    assert (cell.state, cell.verdict, HEARSAY in cell.reason) == ("filled", "unsupported", True)


def test_what_is_computed_or_summed_up_from_a_saved_answer_is_not_confirmed(footnote, where):
    table = "| Boat | Fee |\n| --- | --- |\n| Yacht | 12 |\n| Dinghy | 5 |\n| Barge | 30 |"
    footnote.add_text(f"{MARK}\n\n# Fees\n\n{FEE} **{DOGS}**\n\n{table}", **where)
    for question, route in (("What is the total fee?", "table"), ("Summarise it", "summary")):
        answer = footnote.ask(question, route=route, **where)
        assert (answer.route, {each.reason for each in answer.sentences}) == (route, {HEARSAY})


@pytest.mark.slow
def test_a_sync_leaves_a_link_alone(footnote, services, site, where, tmp_path):
    (link,) = footnote.ingest(site.serve("/e", page(FEE)), **where)
    (tmp_path / link.name).write_text(DOGS)
    os.utime(tmp_path / link.name, (0, 0))
    folder = services.folders.add(LOCAL_USER, str(tmp_path), where["collection"], False)
    assert [each.name for each in services.folders.sync(LOCAL_USER, folder.id).folder.skipped] == [link.name]
    assert footnote.documents(**where) == [link]


def test_a_backup_keeps_addresses_and_marks(footnote, services, site, where, encoders, tmp_path):
    footnote.ingest(site.serve("/d", page(FEE)), **where)
    footnote.save_answer(footnote.ask(QUESTION, **where), "Saved", **where)
    services.backups.write(LOCAL_USER, tmp_path / "backup.zip")
    settings = Settings(data_dir=tmp_path / "restored")
    Backups(settings).restore(LOCAL_USER, tmp_path / "backup.zip")
    with Services(settings, encoders) as restored:
        found = [(x.url, x.model_written) for x in restored.library.documents(LOCAL_USER, **where)]
    assert found == [(f"{site.url}/d", False), (None, True)]
