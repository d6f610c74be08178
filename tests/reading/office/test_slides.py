import io

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.support.files import fixture, picture, saved, unzipped, zipped

OFFICE = "http://schemas.openxmlformats.org"


def deck():
    """The second slide is empty and the third is hidden."""
    presentation = Presentation()
    for number in range(1, 5):
        slide = presentation.slides.add_slide(presentation.slide_layouts[6 if number == 2 else 1])
        if number != 2:
            slide.shapes.title.text, slide.placeholders[1].text = f"Title {number}", f"Body {number}"
            slide.notes_slide.notes_text_frame.text = f"Note {number}"
    presentation.slides[2].element.set("show", "0")
    table = presentation.slides[2].shapes.add_table(2, 3, 0, 3_000_000, 6_000_000, 1_000_000).table
    for cell, text in zip(table.iter_cells(), ["Quay", "Fee", "Depth", "North", "", "12"], strict=True):
        cell.text = text
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Ships", (17, 23))
    presentation.slides[3].shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 3_000_000, 3_000_000, data)
    return presentation


def on(reading, page):
    return [block.text for block in reading.blocks if block.page == page]


@pytest.mark.parametrize("kind", ["pptx", "ppt", "odp"])
def test_a_slide_is_a_page(read, kind):
    reading = read(saved(deck()) if kind == "pptx" else fixture(f"slides.{kind}"))
    assert reading.pages == 4
    assert on(reading, 1) == ["Title 1", "Body 1", "Note 1"]
    assert on(reading, 2) == []
    assert on(reading, 3) == ["Title 3", "Body 3", "Quay | Fee | Depth", "North | | 12", "Note 3"]
    assert {block.section for block in reading.blocks if block.page == 4} == {("Title 4",)}
    if kind == "ppt":
        assert "An embedded object or chart was not read: slide 4." in reading.warnings
    else:
        assert ("June | 23", "| Ships") in [(block.text, block.header) for block in reading.blocks]
        assert reading.warnings == []


def test_slides_count_in_the_order_shown(read):
    presentation = deck()
    order = presentation.element.find("{*}sldIdLst")
    order.insert(0, order[3])
    reading = read(saved(presentation))
    assert (on(reading, 1)[0], on(reading, 2)[0]) == ("Title 4", "Title 1")


def test_a_damaged_slide_and_a_slide_of_pictures_are_named(read):
    presentation = deck()
    presentation.slides[1].shapes.add_picture(io.BytesIO(picture(300, 300)), 0, 0)
    reading = read(zipped(unzipped(saved(presentation)) | {"ppt/slides/slide1.xml": "<p:sld"}))
    assert reading.warnings == ["Damaged and not read: slide 1.", "Text in pictures was not read: slide 2."]
    assert on(reading, 3)[0] == "Title 3"


def test_diagrams_comments_and_superscripts(read):
    presentation = deck()
    power = presentation.slides[0].placeholders[1].text_frame.paragraphs[0].add_run()
    power.text = "2"
    power.font._element.set("baseline", "30000")
    parts = unzipped(saved(presentation))
    frame = (
        f'<p:graphicFrame><a:graphic><a:graphicData uri="{OFFICE}/drawingml/2006/diagram">'
        f'<relIds xmlns="{OFFICE}/drawingml/2006/diagram" r:dm="diagramData"/>'
        "</a:graphicData></a:graphic></p:graphicFrame></p:spTree>"
    )
    links = "".join(
        f'<Relationship Id="{kind}" Type="{OFFICE}/officeDocument/2006/relationships/{kind}" '
        f'Target="../{kind}.xml"/>'
        for kind in ("diagramData", "comments")
    )
    slide, relations = "ppt/slides/slide2.xml", "ppt/slides/_rels/slide2.xml.rels"
    parts[slide] = parts[slide].replace(b"</p:spTree>", frame.encode())
    parts[relations] = parts[relations].replace(b"</Rel", links.encode() + b"</Rel")
    parts["ppt/comments.xml"] = "<cmLst><cm><text>Add a step.</text></cm></cmLst>"
    parts["ppt/diagramData.xml"] = (
        f'<dataModel xmlns="{OFFICE}/drawingml/2006/diagram" xmlns:a="{OFFICE}/drawingml/2006/main"><ptLst>'
        '<pt modelId="1"><t><a:p><a:r><a:t>Dock</a:t></a:r></a:p></t></pt></ptLst></dataModel>'
    )
    reading = read(zipped(parts))
    assert (on(reading, 1)[1], on(reading, 2)) == ("Body 1²", ["Dock", "Comment: Add a step."])


def test_the_strict_format(read):
    parts = unzipped(saved(deck()))
    for area, name in [
        ("presentationml", "main"),
        ("drawingml", "main"),
        ("officeDocument", "relationships"),
    ]:
        usual, strict = f"{OFFICE}/{area}/2006/{name}", f"http://purl.oclc.org/ooxml/{area}/{name}"
        parts = {part: data.replace(usual.encode(), strict.encode()) for part, data in parts.items()}
    assert on(read(zipped(parts)), 3)[0] == "Title 3"
