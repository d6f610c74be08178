import io

import docx
import pytest

RIGHT, WRONG = "A mooring costs $12 a night.", "A mooring costs $15 a night."
UNKNOWN = "The harbour master keeps a parrot."


@pytest.fixture
def check(rag, shared, monkeypatch):
    def run(text, *options, **variables):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return rag("check", "-", *options, **variables)

    return run


def test_a_contradiction_in_a_word_file_fails_with_its_reason(rag, shared, tmp_path):
    document = docx.Document()
    document.add_paragraph(f"The hives are inspected every ninth day in summer. {WRONG}")
    document.save(tmp_path / "draft.docx")
    ran = rag("check", "draft.docx")
    assert ran.code == 1
    assert ran.out.startswith(f"1 of 2 statements confirmed · 1 contradicted\n- Contradicted: {WRONG}\n")
    assert ran.out.endswith(f"  boats/mooring.md: {RIGHT}\n")
    assert "Checked 2 of 2" in ran.err
    assert "draft" not in rag("docs").out


def test_what_is_only_not_confirmed_fails_when_strict(check):
    assert check(f"{RIGHT} {UNKNOWN}").code == 0
    assert check(f"{RIGHT} {UNKNOWN}", "--strict").code == 1
    ran = check(RIGHT, "--strict", "--json", "--question", "What does a mooring cost?")
    assert (ran.code, ran.json()["sources"][0]["document"]) == (0, "boats/mooring.md")
    assert check(RIGHT, "--doc", "bees.txt").out.startswith("0 of 1")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Hello!", (), "makes no statement"),
        (RIGHT, ("--type", "pdf"), "no documents to check against"),
        ("", (), "empty"),
        (RIGHT, ("--collection", "Nowhere"), "Nowhere"),
    ],
)
def test_a_run_that_checks_nothing_is_neither_a_pass_nor_a_contradiction(check, text, options, cause):
    ran = check(text, *options)
    assert ran.code == 3 and cause in ran.err


def test_a_missing_file_is_named(rag):
    ran = rag("check", "absent.docx", "--json")
    assert ran.code == 3 and "absent.docx" in ran.json()["error"]["message"]
