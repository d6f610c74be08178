"""A file as the text of a check, and a draft that is in the library itself."""

import io
import threading

import docx
import pytest

from rag.chat.transcript import as_answer
from rag.checks.running import STOPPED
from rag.errors import InvalidInput, ReadError
from rag.reading.draft import read_draft
from rag.tools.check import statements_in
from rag.types import LOCAL_USER, LONGEST_CHECK, CheckRequest
from tests.support.files import saved, zipped
from tests.support.pdfs import make_pdf
from tests.support.texts import LEASE
from tests.support.waiting import eventually

MEMO = (
    "# Memo on the yard\n\nThe landlord keeps a **parrot** called Admiral in the boathouse. It is fed at "
    "dawn by the night porter.\n\nThe crane on the north quay was painted green last spring. Visitors sign a "
    "book at the gate before they walk along the water.\n"
)


def markdown_of(tmp_path, name, data):
    (path := tmp_path / "file").write_bytes(data)
    return read_draft(path, name, lambda share: None).text


def test_a_word_file_keeps_its_headings_lists_and_tables(tmp_path):
    document = docx.Document()
    document.add_heading("Duties", 1)
    document.add_paragraph("The Tenant repairs *all* of these [2]:")
    document.add_paragraph("the roof", "List Bullet")
    document.add_paragraph("the doors", "List Bullet")
    document.add_heading("Fees", 2)
    cells = ["Quay", "Time", "Fee", "North", "Day | dusk", "12", "South", "Night", "15"]
    for cell, text in zip(document.add_table(3, 3)._cells, cells, strict=True):
        cell.text = text
    assert markdown_of(tmp_path, "a.docx", saved(document)).split("\n\n") == [
        "# Duties",
        r"The Tenant repairs \*all\* of these [2]:",
        "- the roof\n- the doors",
        "## Fees",
        "| Quay | Time | Fee |\n| --- | --- | --- |\n| North | Day \\| dusk | 12 |\n| South | Night | 15 |",
    ]


def test_a_list_keeps_its_levels_and_numbers(tmp_path):
    page = b"<html><body><ol start=9><li>Tenant<ul><li>roof<li>doors</ul><li>Landlord<ul><li>walls</ul></ol>"
    assert (
        markdown_of(tmp_path, "a.html", page) == "9. Tenant\n   - roof\n   - doors\n10. Landlord\n    - walls"
    )


def test_markdown_is_taken_as_written_in_any_encoding(tmp_path):
    text = "**Tenant**\n\n| Fee | € |\n|-|-|\n| Café | 5 |\n"
    assert markdown_of(tmp_path, "a.md", text.encode("utf-16")) == text


def test_a_pdf_is_read(tmp_path):
    data = make_pdf(tmp_path / "a.pdf", ["The rent is 2,400 euros."]).read_bytes()
    assert markdown_of(tmp_path, "a.pdf", data) == "The rent is 2,400 euros."


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (zipped({"a.txt": "One."}), "archive"), (b"Far too long. " * 15_000, "100,000")],
    ids=["empty", "archive", "long"],
)
def test_a_file_that_cannot_be_checked_says_why(tmp_path, data, cause):
    with pytest.raises(ReadError, match=cause):
        markdown_of(tmp_path, "a.txt", data)


@pytest.mark.parametrize(
    "text",
    [
        "The monthly rent of the unit in the yard is\r\ndue on the first day.\nIt is paid by transfer.",
        "- Either party may end this lease of the unit by giving notice to\n  Harbour Yard Ltd.\n- A second",
        "Monthly rent of the unit in the yard, before any tax is added to it\nDeposit: 4,800",
        "Monthly rent of the unit in the yard, before any tax is added\t2,400\nDeposit\t4,800",
        "•\tThe Landlord repairs the roof of the unit and keeps it in good order\n•\tThe Tenant pays",
    ],
)
def test_only_a_wrapped_line_is_joined(text):
    assert len(statements_in(text)) == 2


def test_a_text_with_a_source_tag_can_be_copied(services, add):
    add("lease.md", LEASE)
    checked = services.checks.prepare(LOCAL_USER, CheckRequest(text="Cats fly.<source>Dogs sing.")).run()
    copy = as_answer(checked)
    assert [copy.answer[each.start : each.end] for each in copy.sentences] == ["Cats fly.", "Dogs sing."]


def test_a_draft_in_the_library_is_no_evidence_for_itself(services, add):
    def check(**asked):
        checked = services.checks.prepare(LOCAL_USER, CheckRequest(**asked)).run()
        return {each.verdict for each in checked.sentences} - {"no_claim"}, checked

    def read(name, text):
        return dict(services.checks.read(name, io.BytesIO(text.encode())))

    add("drafts/memo.md", MEMO)
    with pytest.raises(InvalidInput, match="nothing else to check against"):
        check(text=MEMO)

    add("lease.md", LEASE)
    add("note.txt", note := "The gate is locked at nine.")
    edited = MEMO.replace("green", "blue")
    for asked in ({"text": MEMO.replace("**", "")}, read("memo.md", edited), read("renamed.txt", note)):
        verdicts, checked = check(**asked)
        assert "supported" not in verdicts and "was left out" in checked.notice
    assert len(services.library.documents(LOCAL_USER)) == 3

    # A quotation, a text with a change, and another file of the same name are checked against it.
    sentence = "The crane on the north quay was painted green last spring."
    for asked in ({"text": sentence}, {"text": note}, {"text": edited}, read("lease.md", sentence)):
        verdicts, checked = check(**asked)
        assert "supported" in verdicts and checked.notice is None


async def test_a_stopped_check_counts_the_rest_as_not_checked(services, add):
    add("lease.md", LEASE)
    text = " ".join(f"The rent in year {n} is 2,400 euros." for n in range(300))
    check = services.checks.prepare(LOCAL_USER, CheckRequest(text=text))
    events = check.events()
    assert (await anext(events)).total == 300
    await events.aclose()
    eventually(lambda: "check" not in (each.name for each in threading.enumerate()))
    first, *_, last = sentences = check.so_far().sentences
    assert (len(sentences), last.verdict, last.reason) == (300, "unchecked", STOPPED)
    assert first.verdict != "unchecked"


@pytest.mark.parametrize("text", [" \n", "a" * (LONGEST_CHECK + 1)], ids=["blank", "long"])
def test_a_text_that_cannot_be_checked_is_refused(services, text):
    with pytest.raises(InvalidInput):
        services.checks.prepare(LOCAL_USER, CheckRequest(text=text))
