"""What is stored of a document, and a user's corrections, by every way in."""

import sqlite3
from contextlib import closing

import pytest

from rag import Footnote
from rag.errors import Forbidden, InvalidInput
from rag.library.about import backlog, recognise
from rag.services import Services
from rag.teams.access import Share
from rag.types import LOCAL_USER, About, Answer, DocumentName, Question
from tests.api.conftest import http  # noqa: F401
from tests.durability.libraries import put, settle
from tests.support.teams import PASSWORD, join
from tests.support.waiting import eventually

LEASE = "SHOP LEASE\n\nOtter Estates Ltd (the Landlord) lets the shop to Plum Books (the Tenant).\n"
FOUND = About(
    title="SHOP LEASE",
    kind="contract",
    names=["Otter Estates Ltd", "Plum Books"],
    roles={"Landlord": "Otter Estates Ltd", "Tenant": "Plum Books"},
    language="en",
)


def test_only_the_given_fields_change_and_null_brings_back_what_was_found(http, add):  # noqa: F811
    document, copy = add("lease.txt", LEASE), add("copy.txt", LEASE)
    assert (document.about, document.corrected) == (FOUND, [])

    def patch(about):
        return http.patch(f"/rag/documents/{document.id}", json={"about": about}).raise_for_status().json()

    patch({"names": [" The\nbookshop ", "", "The bookshop"], "title": ""})
    changed = patch({"date": "2026-02"})
    wanted = FOUND.model_dump() | {"names": ["The bookshop"], "title": None, "date": "2026-02"}
    assert (changed["about"], changed["corrected"]) == (wanted, ["names", "title", "date"])
    listed = {each["id"]: each["about"] for each in http.get("/rag/documents").json()["documents"]}
    assert listed == {document.id: wanted, copy.id: FOUND.model_dump()}

    assert patch({"title": None})["about"] == wanted | {"title": "SHOP LEASE"}
    assert patch(None) == document.model_dump(mode="json")


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        ({"colour": "red"}, "no field “colour”"),
        ({"date": "2026-02-30"}, "is no date"),
        ({"date": "3/4/2026"}, "is no date"),
        ({"language": "English"}, "no language's code"),
        ({"names": "Plum"}, "must be a list"),
        ({"names": [7]}, "must be text"),
        ({"names": [str(n) for n in range(51)]}, "50 names at most"),
        ({"roles": {"Tenant": " "}}, "needs both"),
        ({"roles": ["Tenant"]}, "each have a name"),
        ({"title": "x" * 201}, "200 characters at most"),
    ],
)
def test_a_bad_correction_says_why_and_changes_nothing(services, about, cause):
    document = put(services, "lease.txt", LEASE)
    with pytest.raises(InvalidInput, match=cause):
        services.library.correct(LOCAL_USER, document.id, {"kind": "deed"} | about)
    assert services.library.document(LOCAL_USER, document.id).corrected == []


def test_a_reader_may_not_correct(services, add):
    document = add("lease.txt", LEASE, "Shop")
    services.accounts.add(LOCAL_USER, "ada", PASSWORD)
    ben, _ = join(services, "ben")
    services.sharing.set(LOCAL_USER, "Shop", Share(user="ben", access="read"))
    with pytest.raises(Forbidden):
        services.library.correct(ben, document.id, {"kind": "deed"})


def test_corrections_outlast_a_new_version_a_rename_and_a_reindex_but_not_the_document(settings, tmp_path):
    (file := tmp_path / "lease.txt").write_text(LEASE)
    with Footnote(settings) as footnote:
        (document,) = footnote.ingest(file)
        footnote.correct("lease.txt", {"kind": "deed"})
        file.write_text(LEASE.replace("Plum", "Pear"))
        (newer,) = footnote.ingest(file)
        assert (newer.about.kind, newer.about.roles["Tenant"]) == ("deed", "Pear Books")
        footnote._services.library.rename(LOCAL_USER, document.id, "shop.txt")
        footnote._services.library.rename(LOCAL_USER, document.id, "lease.txt")
    with Footnote(settings.model_copy(update={"chunk_size": 300})) as footnote:
        footnote._services.indexer.index()
        assert footnote._services.library.outdated(LOCAL_USER) == 1
        assert [each.about for each in footnote.reindex()] == [newer.about]
        footnote.remove("lease.txt")
        assert footnote.ingest(file)[0].about.kind == "contract"


@pytest.mark.parametrize("start_seconds", [3, 0])
def test_stored_documents_get_theirs_with_no_reindex(settings, encoders, monkeypatch, start_seconds):
    with Services(settings, encoders) as services:
        document = put(services, "lease.txt", LEASE)
        settle(services)
    with closing(sqlite3.connect(settings.data_dir / "catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute("UPDATE contents SET about = NULL, about_version = 0")  # as the migration leaves it
    monkeypatch.setattr(backlog, "START_SECONDS", start_seconds)
    with Services(settings, encoders) as services:
        if not start_seconds:
            eventually(lambda: services.library.document(LOCAL_USER, document.id).about.kind)
        opened = services.library.document(LOCAL_USER, document.id)
        assert (opened.about, opened.status) == (FOUND, "ready")


def test_a_fault_in_working_it_out_fails_no_upload(add, monkeypatch):
    monkeypatch.setattr(recognise, "contract", lambda _: 1 / 0)
    document = add("lease.txt", LEASE)
    assert (document.status, document.about) == ("ready", About())


def test_what_a_transformation_hides_is_not_recorded(settings, tmp_path):
    def hide(nodes):
        for node in nodes:
            node.text = node.text.replace("Plum Books", "[hidden]")
        return nodes

    (file := tmp_path / "lease.txt").write_text(LEASE)
    with Footnote(settings, transformations=[hide]) as footnote:
        assert footnote.ingest(file)[0].about.names == ["Otter Estates Ltd"]


def test_forgetting_a_document_takes_its_name_out_of_a_focus_that_cites_nothing(services, add):
    lease, other = add("lease.txt", LEASE), add("other.txt", "The hives are inspected in summer.")
    conversations = services.conversations
    collection_id = services.library.collection_id(LOCAL_USER, None)
    exchange = conversations.exchange(LOCAL_USER, Question(question="Which two?"), collection_id)
    focus = [DocumentName(id=each.id, name=each.name) for each in (lease, other)]
    fields = {"outcome": "not_found", "provider": "quotes", "coverage": "I read all of lease.txt."}
    exchange.save(Answer(answer="I can't find this.", focus=focus, **fields), takes_over=True)
    conversations.release(exchange)

    def exported():
        return conversations.export_markdown(LOCAL_USER, exchange.conversation_id)

    assert "Taken to mean: lease.txt, other.txt." in exported()
    assert services.forgetting.remove_document(LOCAL_USER, lease.id, forget_quotes=True).answers == 1
    assert "Taken to mean: other.txt." in exported() and "lease" not in exported()


def test_a_corrected_name_narrows_a_question_unless_it_is_widened(settings, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "a.txt").write_text(LEASE)
    (folder / "b.txt").write_text("The baker lets the flat above the shop.")
    with Footnote(settings) as footnote:
        lease, _ = footnote.ingest(folder)
        question = "Who lets the shop in Project Kestrel?"
        assert footnote.ask(question).focus == []
        footnote.correct(lease.id, {"names": ["Project Kestrel"]})
        assert [each.id for each in footnote.ask(question).focus] == [lease.id]
        assert footnote.ask(question, widen=True).focus == []
