import io
from datetime import date

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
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
        assert ("June | 23", "Category | Ships") in [(block.text, block.header) for block in reading.blocks]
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


def blank(presentation):
    return presentation.slides.add_slide(presentation.slide_layouts[6]).shapes


def add_chart(presentation, categories, values, code="General", kind=XL_CHART_TYPE.COLUMN_CLUSTERED):
    data = CategoryChartData(number_format=code)
    data.categories = categories
    data.add_series("Ships", values)
    return blank(presentation).add_chart(kind, 0, 0, 5_000_000, 3_000_000, data).chart


def add_grid(presentation, rows):
    shapes = blank(presentation)
    for down, row in enumerate(rows):
        for across, text in enumerate(row):
            place = (across * 2_000_000 + down * 20_000, down * 700_000 + across * 20_000)
            shapes.add_textbox(*place, 1_800_000, 500_000).text_frame.text = text


def figures():
    presentation = Presentation()
    chart = add_chart(presentation, [date(2024, 3, 1), date(2024, 4, 1)], (0.25, 0.75), "0%")
    chart.value_axis.tick_labels.number_format = "0%"
    chart.chart_title.text_frame.text = "On time"
    add_grid(presentation, [["Dinghy", "Yacht", "Barge"], ["Free", "£12 a night", "£30 a night"]])
    line = blank(presentation).add_textbox(0, 0, 5_000_000, 500_000).text_frame.paragraphs[0]
    runs = [line.add_run() for _ in range(4)]
    for run, text in zip(runs, ["30", "60 ", "m", "m"], strict=True):
        run.text = text
    runs[0].font._element.set("strike", "sngStrike")
    runs[2].font.name = "Symbol"
    return presentation


@pytest.mark.parametrize("kind", ["pptx", "odp"])
def test_figures_are_read_as_they_are_shown(read, kind):
    reading = read(saved(figures()) if kind == "pptx" else fixture("figures.odp"))
    assert on(reading, 1) == ["On time", "Date | Ships", "2024-03-01 | 25%", "2024-04-01 | 75%"]
    assert on(reading, 2) == ["Dinghy: Free", "Yacht: £12 a night", "Barge: £30 a night"]
    assert on(reading, 3) == ["60 µm"]
    assert reading.warnings == ["Struck-through text was left out (1 place)."]


def test_a_chart_takes_its_formats_and_names_from_labels_and_axes(read):
    presentation = Presentation()
    chart = add_chart(presentation, ["May", "June", "July"], (0.125, None, 0.5))
    chart.value_axis.tick_labels.number_format = "0%"
    chart.category_axis.axis_title.text_frame.text = "Month"
    chart.chart_title.text_frame.text = "Late arrivals"
    labels = add_chart(presentation, [2023, 2024], (1200, -350)).plots[0].series[0].data_labels
    labels.number_format = '"£"#,##0;[Red]"£"#,##0'
    stacked = add_chart(presentation, ["May"], (17,), kind=XL_CHART_TYPE.COLUMN_STACKED_100)
    stacked.value_axis.tick_labels.number_format = "0%"
    reading = read(saved(presentation))
    assert on(reading, 1) == ["Late arrivals", "Month | Ships", "May | 12.5%", "June |", "July | 50%"]
    assert on(reading, 2) == ["Category | Ships", "2023 | £1,200", "2024 | -£350"]
    assert on(reading, 3) == ["Category | Ships", "May | 17"]


def test_each_series_of_a_scatter_chart_keeps_its_own_points(read):
    presentation, data = Presentation(), XyChartData()
    data.add_series("Ebb").add_data_point(1.5, 20)
    data.add_series("Flood").add_data_point(4, 35)
    blank(presentation).add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 5_000_000, 3_000_000, data)
    assert read(saved(presentation)).text == "X | Ebb\n1.5 | 20\nX | Flood\n4 | 35"


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ([["98%", "1,200"], ["On time", "Calls"]], "On time: 98%\nCalls: 1,200"),
        ([["Quays", "4"], ["Cranes", "9"], ["Tugs", "2"]], "Quays: 4\nCranes: 9\nTugs: 2"),
        ([["Day", "Week"], ["£5", "£20"], ["Water", "Power"]], "Day: £5; Water\nWeek: £20; Power"),
        (
            [["Quay", "Day", "Night"], ["North", "£5", "£7"], ["South", "£6", "£8"]],
            "Quay | Day | Night\nNorth | £5 | £7\nSouth | £6 | £8",
        ),
        ([["Plan", "Build"], ["Test", "Sail"]], "Plan\nBuild\nTest\nSail"),
        ([["1", "2", "3"], ["Plan", "Build", "Sail"]], "1\n2\n3\nPlan\nBuild\nSail"),
        ([["Day", "Week", "Year"], ["£5", "£20"]], "Day\nWeek\nYear\n£5\n£20"),
    ],
)
def test_boxes_in_a_grid_are_paired_only_where_amounts_show_how(read, rows, text):
    presentation = Presentation()
    add_grid(presentation, rows)
    assert read(saved(presentation)).text == text
