import gzip
import io
import json
import random

import pytest
from reportlab.pdfgen.canvas import Canvas

from rag.errors import ReadError
from rag.reading import formats
from rag.reading.blocks import Block, Reading
from tests.support.files import ole, zipped

FRENCH = "Le café du port ouvre très tôt. L’équipage y prend une crêpe à 4,50 € avant le départ de l’été."
RUSSIAN = "Портовое кафе открывается рано утром, и команда завтракает там перед отплытием."
POLISH = "Załoga je śniadanie w kawiarni, która otwiera się wcześnie. Łódź wypływa później."
JAPANESE = "港の食堂は朝早くに開きます。乗組員は出港の前にそこで朝食をとります。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FRENCH, name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    ]
    + [(RUSSIAN, "cp1251"), (RUSSIAN, "koi8-r"), (JAPANESE, "shift_jis"), (JAPANESE, "euc-jp")]
    + [(RUSSIAN, "iso-8859-5"), (POLISH, "iso-8859-2"), (POLISH, "cp1250")],
)
def test_any_encoding(read, text, encoding):
    assert read(f"{text}\r\n".encode(encoding)).text == text


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [
        (FRENCH, "iso-8859-1", "cp1252"),
        ("Ağır “yük” limanı", "iso-8859-9", "cp1254"),
        ("ท่าเรือ “เปิด”", "tis-620", "cp874"),
        ("똠방각하 항구의 식당", "euc-kr", "cp949"),
    ],
)
def test_a_page_that_names_a_narrower_encoding_than_its_own(read, text, label, encoding):
    assert read(f'<html><meta charset="{label}">{text}'.encode(encoding)).text == text


def test_the_encoding_is_judged_from_the_whole_file(read):
    assert read("plain\n" * 40_000 + JAPANESE).text.endswith(JAPANESE)


def test_a_doubtful_encoding_and_lost_characters_are_reported(read):
    assert "guessed" in read("naïve".encode("cp1252")).warnings[0]
    assert "1 of its characters" in read(JAPANESE.encode()[:-1]).warnings[0]
    assert read(FRENCH).warnings == []


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.txt", "empty"),
        (b" \r\n\t\r\n", "a.txt", "no text"),
        (b"<html><script>go()</script></html>", "a.html", "no text"),
        (b"[]", "a.json", "no text"),
        (random.Random(1).randbytes(5000), "a.txt", "binary"),
        (bytes(random.Random(1).choices(range(128, 256), k=5000)), "a.txt", "binary"),
        (b"\xff" * 5000, "a.md", "binary"),
        (bytes(5000), "a.pdf", "binary"),
        (b"PAR1" + bytes(range(256)) * 20, "a.parquet", "^PARQUET files"),
        (b"\x04Tern".ljust(54) + "\x04Tern".ljust(54).encode("utf-16-le"), "a/~$rules.docx", "lock file"),
        (zipped({"word/document.xml": "<a>" * 99})[:120], "a.docx", "cut short"),
        (zipped({"é": "Quay"}).replace("é".encode(), b"\xff\xff"), "a.docx", "damaged"),
        (zipped({"word/document.xml": "<a><b>"}), "a.docx", "damaged"),
        (ole({"VisioDocument": b"x"}), "a.docx", "VISIO files are not supported"),
        (gzip.compress(b"Quay" * 99), "a.txt", "only ZIP is supported"),
        (b'[{"title": "Quay", "content": "Op', "a.json", "cut short at line 1"),
        (b'// export\n[{"title": "Quay"}]', "a.json", "not valid at line 1"),
        (b"[" * 100_000, "a.json", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, content, name, cause):
    with pytest.raises(ReadError, match=cause):
        read(content, name)


def test_a_missing_or_oversized_file(read, tmp_path, monkeypatch):
    with pytest.raises(ReadError, match="cannot be opened"):
        formats.read_file(tmp_path / "gone", "a.txt", print)
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(ReadError, match="limit of 1 MB"):
        read(b"a" * (2**20 + 1))


@pytest.mark.parametrize(
    ("content", "name", "text"),
    [
        ("<!DOCTYPE html><p>Quay <b>four</b>", "a.pdf", "Quay four"),
        ("<p>Quay <b>four</b></p>", "a", "Quay four"),
        ('[{"title": "Quay", "content": "Four"}]', "a.txt", "Quay\nFour"),
        ("# Quay\n\n**Four**", "README", "Quay\nFour"),
        ("*Quay*", "A.MD", "Quay"),
        ("*Quay*", "a.txt", "*Quay*"),
        ("A box of 2*3*4 is *5* or **6**", "a.md", "A box of 2*3*4 is 5 or 6"),
        ('{"rain": [1, null, 3], "snow": [null], "hail": null}', "a.json", "rain: 1, null, 3"),
        ("# set up\n\nx = 2**n", "a.py", "# set up\nx = 2**n"),
        ("Files begin with %PDF-1.7", "a.docx", "Files begin with %PDF-1.7"),
        ("[draft] Quay four", "a.txt", "[draft] Quay four"),
    ],
)
def test_content_decides_and_the_name_is_a_hint(read, content, name, text):
    assert read(content, name).text == text


@pytest.mark.parametrize(
    ("content", "name", "told"),
    [
        ("nope", "bad.pdf", "ends in .pdf, but it holds plain text"),
        ("<html><h1>403 Forbidden</h1></html>", "Report.PDF", "ends in .pdf, but it holds a web page"),
        ('{"error": "Sign in"}', "a.xlsx", "ends in .xlsx, but it holds JSON"),
        ("Not found", "a.jpg", "ends in .jpg, but it holds plain text"),
        (zipped({"a.txt": "Quay"}), "a.docx", "ends in .docx, but it holds a ZIP archive"),
        (r"{\rtf1 Quay four}", "a.pdf", "ends in .pdf, but it holds a word processor's document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_what_its_name_promises_says_so(read, content, name, told):
    (warning,) = read(content, name).warnings
    assert told in warning


def test_a_misnamed_file_without_text_says_both(read):
    with pytest.raises(ReadError, match=r"no text.*holds a web page"):
        read("<html><script>signIn()</script></html>", "a.pdf")


@pytest.mark.parametrize("name", ["a.doc", "a.rtf", "a.txt", "pdf"])
def test_a_kindred_name_or_one_that_promises_no_binary_format_gets_no_warning(read, name):
    assert read(r"{\rtf1 Quay four}", name).warnings == []


def test_a_pdf_is_known_by_its_content(read):
    canvas = Canvas(io.BytesIO())
    canvas.drawString(72, 500, "Quay four is closed.")
    reading = read(canvas.getpdfdata(), "a.txt")
    assert (reading.text, reading.pages) == ("Quay four is closed.", 1)


def test_no_nuls_or_lone_surrogates(read):
    reading = read(json.dumps([{"title": "A\ud800", "content": "b\0c\udfff"}]))
    assert reading.blocks[1] == Block("bc\ufffd", section=("A\ufffd",))


def test_a_reading_survives_storage():
    blocks = [
        Block("Fees", "heading", 1, ("Fees",)),
        Block("北 | 12", "row", 2, ("Fees",), "Quay | Fee"),
        Block("南 | 9", "row", 2, ("Fees",), "Quay | Fee"),
        Block("Seen", boxes=((0, 4, 0.1, 0.2, 0.3, 0.25),)),
        Block("Plain"),
    ]
    reading = Reading(blocks, 3, ["Page 3 has no text."], scans=[3])
    assert Reading.from_json(reading.to_json()) == reading
    assert reading.to_json().count("Quay | Fee") == 1


def test_stored_readings_of_other_versions_load():
    stored = '{"blocks":[{"text":"A","page":2,"font":[1]},{"text":"B","section":["S"]}],"language":"en"}'
    assert Reading.from_json(stored) == Reading([Block("A", page=2), Block("B", page=2, section=("S",))])
