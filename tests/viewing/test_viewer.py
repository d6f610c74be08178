import io

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from reportlab.lib.utils import ImageReader

from rag.errors import NotFound
from rag.library.viewing.pages import picture_of
from rag.types import LOCAL_USER, User
from tests.support.ink import assert_covers_the_blue, write_lines
from tests.support.pdfs import draw_pdf, make_pdf
from ui.api.app import create_api


def place_of(services, document, quote):
    passage = next(p for p in services.library.passages(LOCAL_USER, document.id) if quote in p.text)
    start = passage.text.index(quote)
    return passage, services.viewer.place(LOCAL_USER, passage, [(start, start + len(quote))])


def test_a_row_under_a_header_that_is_on_the_page_before(services, add, tmp_path):
    def table(names, header):
        def draw(canvas):
            for column, title in enumerate(["Berth", "Length", "Fee"]):
                rows = [[name, f"{len(name)} m", f"{len(name) * 3}"][column] for name in names]
                rows = [
                    f"*{cell}*" if name == "Quince" else cell for cell, name in zip(rows, names, strict=True)
                ]
                write_lines(canvas, [title] * header + rows, x=72 + 150 * column)

        return draw

    first = table([f"Pier {number}" for number in range(36)], True)
    path = draw_pdf(tmp_path / "a.pdf", first, table(["Walnut", "Quince", "Almond", "Fig"], False))
    document = add("berths.pdf", path.read_bytes())
    passage, place = place_of(services, document, "Quince | 6 m | 18")
    assert passage.text.startswith("Berth | Length | Fee\n")
    assert (place.page, place.pages) == (2, 2)
    assert_covers_the_blue(services.viewer.draw_page(LOCAL_USER, document.id, 2, 2_000_000), place.highlights)
    assert place.text[-1].header == [[[(title, False)] for title in ("Berth", "Length", "Fee")]]


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_scan(services, add, tmp_path, degrees):
    lines = [
        "The harbour office opens at six each morning.",
        "It shuts at noon. *The crane lifts nine tonnes.*",
    ]
    path = draw_pdf(
        tmp_path / "a.pdf", lambda canvas: write_lines(canvas, [*lines, "Dogs are welcome."], size=18)
    )
    scan = io.BytesIO()
    picture_of(path, 1, 1_000_000).rotate(degrees, expand=True).save(scan, "PNG")
    document = add("scan.png", scan.getvalue())
    _, place = place_of(services, document, "The crane lifts nine tonnes.")
    picture = services.viewer.draw_page(LOCAL_USER, document.id, 1, 1_000_000)
    assert_covers_the_blue(picture, place.highlights, stray=0.15)
    upright = services.viewer.draw_page(LOCAL_USER, document.id, 1, 1_000_000, upright=True)
    (highlight,) = (each.turned(place.turns) for each in place.highlights)
    assert_covers_the_blue(upright, [highlight], stray=0.15)
    assert highlight.bottom < 0.2 < highlight.right - highlight.left


def test_typed_text_on_a_scanned_page(services, add, tmp_path):
    lines = ["The harbour office opens at six each morning.", "It shuts at noon on Sundays."]
    scan = picture_of(
        draw_pdf(tmp_path / "a.pdf", lambda canvas: write_lines(canvas, lines, size=18)), 1, 10**6
    )

    def stamped(canvas):
        canvas.drawImage(ImageReader(scan), 0, 0, 612, 792)
        write_lines(canvas, ["*Received by the registry.*"], y=100)

    document = add("stamped.pdf", draw_pdf(tmp_path / "b.pdf", stamped).read_bytes())
    _, place = place_of(services, document, "Received by the registry.")
    assert_covers_the_blue(services.viewer.draw_page(LOCAL_USER, document.id, 1, 10**6), place.highlights)
    (line,) = place_of(services, document, lines[0])[1].highlights
    assert line.top < 1 - 705 / 792 < line.bottom


def test_text_is_shown_with_its_surroundings_until_the_file_changes_or_goes(services, add):
    document = add(
        "fees.md",
        "# Gates\n\n"
        + "The gate is green. " * 30
        + "\n\n# Fees\n\nIt is dear. The fee is $5. "
        + "Pay. " * 80,
    )
    passage, place = place_of(services, document, "The fee is $5.")
    assert (place.file, place.page) == ("same", None)
    assert "gate" not in passage.text
    assert "The gate is green." in str(place.text)
    assert [text for piece in place.text for text, quoted in piece.text if quoted] == ["The fee is $5."]

    moved = passage.model_copy(update={"start": passage.start - 9, "end": passage.end - 9})
    start = passage.text.index("The fee")
    assert services.viewer.place(LOCAL_USER, moved, [(start, start + 14)]) == place

    add("fees.md", "The fee is $6.")
    changed = services.viewer.place(LOCAL_USER, passage)
    assert (changed.file, changed.quote) == ("changed", [passage.text])
    assert "$6" not in str(changed.text)
    services.library.remove(LOCAL_USER, document.id)
    assert services.viewer.place(LOCAL_USER, passage).file == "gone"


def test_the_route_draws_only_the_owners_pages_and_names_what_is_wrong(services, add, tmp_path):
    document = add("a.pdf", make_pdf(tmp_path / "a.pdf", ["One page of text."]).read_bytes())
    client = TestClient(create_api(services), base_url="http://localhost")
    address = f"/rag/documents/{document.id}/pages"
    drawn = client.get(f"{address}/1", params={"pixels": 612 * 792, "version": document.version})
    assert Image.open(io.BytesIO(drawn.content)).size == (612, 792)
    assert drawn.headers["cache-control"] == "no-store"
    for wrong, status in {"0": 404, "2": 404, "1?pixels=99000000": 400, "1?version=old": 409}.items():
        assert client.get(f"{address}/{wrong}").status_code == status
    with pytest.raises(NotFound):
        services.viewer.draw_page(User("other"), document.id, 1, 100_000)

    passage, _ = place_of(services, document, "One page")
    services.library.original(LOCAL_USER, document.id)[0].write_bytes(b"%PDF-1.7 damaged on the disk")
    assert "damaged" in client.get(f"{address}/1").json()["error"]["message"]
    place = services.viewer.place(LOCAL_USER, passage)
    assert (place.page, "damaged" in place.problem) == (None, True)
