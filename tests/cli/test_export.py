"""Word files of real answers, by command, by route and from Python."""

import io
from pathlib import Path

import pytest
from PIL import Image

from rag import Footnote
from rag.errors import InvalidInput
from rag.types import LOCAL_USER
from tests.support.pdfs import draw_pdf
from tests.support.pictures import paper
from tests.support.waiting import settled
from tests.support.word import Opened

TALK = (
    "1\n00:00:01,000 --> 00:00:04,000\nWelcome to the harbour meeting.\n\n"
    "2\n00:00:05,000 --> 00:00:08,000\nThe ferry leaves at nine.\n"
)


def opened(name):
    return Opened(Path(name).read_bytes())


def test_answers_and_their_conversation_before_and_after_a_deletion(app, rag, wire, tmp_path):
    assert "no conversation yet" in rag("export", "-o", "a.docx").err
    files = {"talk.srt": TALK.encode(), "bees.pdf": draw_pdf(tmp_path / "bees.pdf", paper).read_bytes()}
    talk, bees = (settled(app, app.library.add(LOCAL_USER, x, io.BytesIO(files[x])).id) for x in files)
    wire.reply("The ferry leaves at nine [1]. It carries 400 cars.")
    asked = rag(
        "ask",
        "When does the ferry leave?",
        "--doc",
        "talk.srt",
        "--provider",
        "ollama",
        "-o",
        "a.docx",
        "--json",
    )
    first, conversation = opened("a.docx"), asked.json()["conversation_id"]
    assert first.paragraphs[0] == ("Title", "When does the ferry leave?")
    assert first.footnotes == ["talk.srt, 0:05. “The ferry leaves at nine.”"]  # its passage starts at 0:01
    assert [anchor for anchor, _ in first.comments] == ["It carries 400 cars."]

    rag("ask", "Show figure 1", "--conversation", conversation)
    assert rag("export", "-o", "all.docx").out == "Wrote all.docx.\n"
    whole = opened("all.docx")
    assert [x for style, x in whole.paragraphs if style == "Heading1"] == [
        first.paragraphs[0][1],
        "Show figure 1",
    ]
    assert Image.open(io.BytesIO(whole.files["word/media/image1.jpeg"])).width > 100
    assert "has only 2 answers" in rag("export", "--answer", 3, "-o", "a.docx").err
    assert rag("export", "unknown", "-o", "b.docx").code == 1 and not Path("b.docx").exists()

    app.forgetting.remove_document(LOCAL_USER, bees.id, False)
    rag("export", conversation, "--answer", 2, "-o", "a.docx")
    second = opened("a.docx")
    assert "Figure 1 cannot be shown." in second.text and "ferry" not in second.text
    assert second.footnotes[-1].endswith("bees.pdf has since been deleted, or is no longer shared.")

    app.forgetting.remove_document(LOCAL_USER, talk.id, True)
    footnote = object.__new__(Footnote)  # the app owns the data folder
    footnote._services = app
    assert b"at nine" not in b"".join(opened(footnote.export(conversation, "c.docx")).files.values())
    _, answer = app.conversations.answer(LOCAL_USER, conversation, asked.json()["message_id"])
    assert opened(footnote.export(answer, "c.docx")).paragraphs[0] == first.paragraphs[0]
    assert opened(footnote.export(answer, "c.docx", title="Memo")).paragraphs[0] == ("Title", "Memo")
    for path, cause in (("c.pdf", "must end in .docx"), ("nowhere/c.docx", "cannot be written")):
        with pytest.raises(InvalidInput, match=cause):
            footnote.export(answer, path)


@pytest.mark.parametrize(("name", "cause"), [("a.pdf", "does not end in .docx"), ("x/a.docx", "no folder")])
def test_a_bad_file_name_is_refused_before_anything_is_asked(rag, name, cause):
    ran = rag("ask", "Why?", "-o", name)
    assert ran.code == 2 and cause in ran.err
