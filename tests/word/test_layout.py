"""Answers that are made up here, so that each verdict and quote is known."""

import io
from types import SimpleNamespace

import pytest
from PIL import Image

from rag.errors import NotFound
from rag.grounding.checker import CHECKER_OFF
from rag.types import LOCAL_USER, Answer, Calculation, Evidence, Operand, Sentence, Table
from rag.word.exports import WordExport
from tests.support.sources import sources_of
from tests.support.word import Opened, W, text_of

FEE, STAY = "A mooring costs $12 a night.", "Boats may stay ten nights."
SOURCES = sources_of(f"{FEE} {STAY}", "Item | 2025 | 2026\nPower | 1 | 2\nFees | 80 | 100")


def export(text, *sentences, sources=SOURCES, version="v", title="Question?", **fields):
    """Each sentence is a piece of the text, and its other fields."""

    def document(*_):
        if version is None:
            raise NotFound("Gone.")
        return SimpleNamespace(version=version)

    spans = [
        Sentence(text=piece, start=text.index(piece), end=text.index(piece) + len(piece), **given)
        for piece, given in sentences
    ]
    fields = {"outcome": "answered", "provider": "ollama"} | fields
    answer = Answer(answer=text, sentences=spans, sources=sources, **fields)
    return Opened(
        WordExport(SimpleNamespace(document=document), None, None, LOCAL_USER).answer(answer, title)
    )


def resting_on(quote, n=1, verdict="supported", **fields):
    start = SOURCES[n - 1].text.index(quote)
    evidence = [Evidence(n=n, start=start, end=start + len(quote), text=quote)]
    return {"verdict": verdict, "citations": [n], "evidence": evidence, **fields}


DOUBT = {"verdict": "unsupported", "reason": "No source says so."}


def test_each_footnote_quotes_what_its_own_sentence_rests_on():
    pieces = ["It is $12 [1].", "Ten nights. [1][2]", "Fees were 100 [2]"]
    grounds = [resting_on(FEE), resting_on(STAY), resting_on("Fees | 80 | 100", 2)]
    file = export(" ".join(pieces) + " in all, see [7].", *zip(pieces, grounds, strict=True))
    assert ("BodyText", "It is $12.^ Ten nights.^,^ Fees were 100\u202f^ in all, see [7].") in file.paragraphs
    assert file.footnotes[:2] == [f"file.pdf, p. 1. “{FEE}”", f"file.pdf, p. 1. “{STAY}”"]
    assert file.footnotes[2].startswith("file.pdf, p. 2. From the passage: “Item")
    assert file.footnotes[3] == "file.pdf, p. 2. “Fees | 80 | 100” (columns: “Item | 2025 | 2026”)"
    assert file.comments == []


@pytest.mark.parametrize(
    ("text", "piece", "anchor"),
    [
        ("One. Two is so. [1] Three.", "Two is so. [1]", "Two is so."),
        ("One **is. Two** is so. Three.", "Two** is so.", "Two is so."),
        ("One. Two **is so. Three** too.", "Two **is so.", "Two is so."),
        ("**“Two.”** Three.", "**“Two.”**", "“Two.”"),
        ("- One.\n  1. Two. Three.", "Two.", "Two."),
        ("- One.\n- Two.", "- Two.", "Two."),
        ("> One.\n> Two `x`.", "> Two `x`.", "Two x."),
        ("## Two\n\nThree.", "## Two", "Two"),
        ("| A | B |\n|-|-|\n| One | Two [1] |", "Two [1]", "Two"),
        ("| A | B |\n|-|-|\n| One | Two |", "| One | Two |", "OneTwo"),
        ("| A |\n|-|\n| One | Two |", "Two", "Two"),  # in a cell that the table has no column for
        (
            "[Two](https://example.org) is [so](https://example.org) Three.",
            "[Two](https://example.org) is",
            "Two is",
        ),
        ("一。**二是。**三。", "**二是。**", "二是。"),
        ("&#x2e3b;,0&#x2e3b; One. Two.", "Two.", "Two."),
    ],
)
def test_a_comment_is_on_exactly_its_sentence(text, piece, anchor):
    file = export(text, (piece, DOUBT))
    assert file.comments == [(anchor, "Not confirmed. No source says so.")]
    assert not set("*#|>-") & set(file.text)


def test_a_contradicted_sentences_quote_does_not_pass_for_proof():
    grounds = resting_on(FEE, verdict="contradicted", reason="It says $12.")
    file = export("It is $15. [1][2]", ("It is $15. [1][2]", grounds))
    assert file.footnotes[0] == f"file.pdf, p. 1. It says otherwise: “{FEE}”"
    assert "nothing in it was found to confirm this" in file.footnotes[1]
    assert file.comments == [("It is $15.", f"Contradicted. It says $12.\nSee file.pdf, p. 1: “{FEE}”")]


@pytest.mark.parametrize("other", [{"reason": CHECKER_OFF}, {"verdict": "supported"}])
def test_that_checking_was_off_is_said_once(other):
    off, seen = {"reason": CHECKER_OFF}, {"from_picture": True, "reason": "From a picture."}
    file = export("One. Two. Three. Four.", ("One.", off), ("Two.", off), ("Three.", other), ("Four.", seen))
    assert file.text.count(CHECKER_OFF) == 1
    assert file.comments == [("Four.", "Not checked. From a picture.")]


def test_a_calculation_gives_its_working_and_where_each_figure_stands():
    operands = [
        Operand(
            text=x, n=2, start=SOURCES[1].text.index(x), place="file.pdf, p. 2", label="Fees", period=year
        )
        for x, year in (("100", "2026"), ("80", "2025"))
    ]
    worked = Calculation(label="Rise", formula="100 [2] − 80 [2]", result="20", value="20", operands=operands)
    result = SOURCES[0].model_copy(update={"n": 3, "calculation": worked, "document_id": ""})
    file = export("It rose by 20 [3], from 80 [2].", sources=[*SOURCES, result], version=None)
    gone = "file.pdf has since been deleted, or is no longer shared."
    assert file.footnotes[0] == (
        f"Rise: 100 − 80 = 20. 100: file.pdf, p. 2, Fees, 2026. 80: file.pdf, p. 2, Fees, 2025. {gone}"
    )
    assert file.footnotes[1].startswith("file.pdf, p. 2. “Fees | 80 | 100”")


def test_a_web_page_has_its_address_and_day_and_a_change_is_told():
    page = SOURCES[0].model_copy(update={"url": "https://example.org/a?b&c", "fetched": "2027-01-02"})
    file = export("So. [1]", sources=[page], version="newer")
    assert "(https://example.org/a?b&c, fetched 2027-01-02)" in file.footnotes[0]
    assert file.footnotes[0].endswith("file.pdf has changed since this was written.")
    assert file.links == [page.url]


def test_markdown_takes_words_own_styles_and_numbering():
    file = export(
        "### Top\n\n###### Below\n\n3. a\n   - b\n\n     c\n\n***d*** `e` ~~f~~\n\n"
        "1. g\n2.\n\n```\nx [1]\n\ty\n```\n"
        "| A | B |\n|-|-:|\n| h | 5 |"
    )
    assert file.paragraphs[2:11] == [
        *[("Heading1", "Top"), ("Heading2", "Below"), ("ListNumber", "a"), ("ListBullet", "b")],
        *[("ListContinue", "c"), ("BodyText", "d e f"), ("ListNumber", "g"), ("ListNumber", "")],
        ("HTMLPreformatted", "x [1]\n\ty"),
    ]
    assert (file.values("numId"), file.values("ilvl")) == (["2", "1", "3", "3"], ["0", "1", "0", "0"])
    assert file.values("startOverride", part="numbering") == ["3", "1"]
    both, _, code, _, struck = file.document.paragraphs[7].runs
    assert (both.style.name, both.italic, code.style.name, struck.font.strike) == (
        "Strong",
        True,
        "HTML Code",
        True,
    )
    [table] = file.document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [["A", "B"], ["h", "5"]]
    assert [row.find(f".//{W}tblHeader") is not None for row in file.body.iter(W + "tr")] == [True, False]
    assert file.values("jc") == ["right", "right"]


def test_a_table_too_wide_for_word_is_split():
    file = export("|a" * 70 + "|\n" + "|-" * 70 + "|")
    assert [len(table.columns) for table in file.document.tables] == [63, 7]
    assert file.values("pgSz", "orient") == ["landscape"]


def test_text_stays_text():
    odd = '</w:t><w:fldSimple w:instr="DDE"/> {{ 7 * 7 }} \x13INCLUDETEXT\x15 \ufffe\u202e'
    addresses = [
        "javascript:alert(1)",
        "file:///etc/passwd",
        "//host/share",
        "ms-word:ofe",
        "http://a:b",
        "http://",
    ]
    links = " ".join(f"[x]({each})" for each in addresses)
    source = SOURCES[0].model_copy(update={"document": odd, "text": odd, "url": "javascript:x"})
    text = f"{odd} [1] {links} ![y](https://example.org/y.png) <img src=z> [z](mailto:a@example.org)"
    file = export(text, (odd, DOUBT | {"reason": odd}), sources=[source], title=odd)
    shown = '</w:t><w:fldSimple w:instr="DDE"/> {{ 7 * 7 }} �INCLUDETEXT� ��'
    assert file.document.core_properties.title == file.paragraphs[0][1] == file.comments[0][0] == shown
    assert shown in file.footnotes[0] and shown in file.comments[0][1]
    assert all(each in file.text for each in [*addresses, "<img src=z>"])
    assert file.links == ["https://example.org/y.png", "mailto:a@example.org"]
    assert not list(file.body.iter(W + "fldSimple", W + "instrText", W + "drawing"))


def test_right_to_left_and_chinese_text():
    file = export(
        "המחיר של Acme Q3 2026 הוא 12 שקלים.\n\n泊位费\n\n- פריט ראשון ברשימה\n\n| א |\n|-|\n| -5 |"
    )
    hebrew, chinese, item = list(file.body.iter(W + "p"))[2:5]
    runs = [(text_of(run), run.find(f".//{W}rtl") is not None) for run in hebrew.iter(W + "r")]
    assert runs == [("המחיר של ", True), ("Acme Q3 2026", False), (" הוא 12 שקלים.", True)]
    assert [x.find(f".//{W}bidi") is not None for x in (hebrew, chinese, item)] == [True, False, True]
    assert file.values("lang", "eastAsia") == ["zh-CN"] and file.values("bidiVisual") == [None]
    figure = list(file.body.iter(W + "tc"))[1]
    assert figure.find(f".//{W}bidi") is None and file.values("jc") == ["right"]


def test_a_chart_is_embedded_with_its_description():
    file = export("Fees.", table=Table(columns=["Port", "Fee"], rows=[["Leith", "12"], ["Oban", "9"]]))
    assert Image.open(io.BytesIO(file.files["word/media/image1.png"])).format == "PNG"
    assert "highest 12 (Leith)" in file.body.find(".//{*}docPr").get("descr")


def test_a_long_question_is_kept_whole_and_an_answer_that_was_not_found_has_its_passages():
    question = "Is this so? " * 40
    file = export("Not found.", sources=[], nearest=SOURCES[:1], outcome="not_found", title=question)
    assert len(file.paragraphs[0][1]) < 100 and ("Quote", question.strip()) in file.paragraphs
    assert file.paragraphs[-2:] == [
        ("Heading1", "Closest passages, not an answer"),
        ("Quote", f"“{FEE} {STAY}”^"),
    ]
    assert file.footnotes == ["file.pdf, p. 1."]


def test_that_a_document_was_being_read_is_told_as_past():
    notice = "Be careful. Dr. Ames.mp3 is still being read, so there may be more to find in a moment. Quotes."
    text = export("Yes.", notice=notice).text
    assert "Be careful. Quotes." in text and "given before every document had been read" in text
