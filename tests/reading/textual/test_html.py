import pytest


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (
            "<p>Quay <b>f</b>our\n &amp; <a href=x>five</a><br>six<!-- no --></p>tail",
            "Quay four & five\nsix\ntail",
        ),
        ("<script>a</script><style>b</style><noscript>c</noscript><p hidden>d</p>Quay", "Quay"),
        ("<p style='DISPLAY: none'>a</p><div role=tabpanel hidden>Quay</div>", "Quay"),
        ("<nav>Home</nav><header>Site</header><main><header>Quay</header></main><footer>©</footer>", "Quay"),
        ("<ul class=site-menu><li><a href=a>Home</a></ul><ul class=menu><li>Soup, £4</ul>", "Soup, £4"),
        ("<form><p>Quay</p><button>Send</button></form><footer>Open daily</footer>", "Quay\nOpen daily"),
        ("<ol start=3><li>a<ol type=i><li value=4><p>b</ol><li>c</ol>", "3. a\niv. b\n4. c"),
        ("10<sup>6</sup> t<sup><a href='#n'>[2]</a></sup>, see <a href='#c'>4</a>", "10⁶ t, see 4"),
        ("Boat: <input value=Tern><input type=hidden value=a><input type=password value=b>", "Boat: Tern"),
        ("Quay: <select><option>North<option selected>South</select>", "Quay: South"),
        ("<input type=radio>Yes <input type=radio checked>No", "○ Yes ◉ No"),
        ("Fee: <del>10</del> <ins>12</ins>", "Fee: 12"),
        ("<pre>if a:\n    <b>go</b>()</pre>", "if a:\n    go()"),
        ("<img alt=logo><img alt='A crane lifts a boat'>", "A crane lifts a boat"),
        ("<font>" * 3000 + "Quay", "Quay"),
    ],
    ids=range(15),
)
def test_text(read, body, text):
    assert read(f"<html><body>{body}").text == text


def test_sections(read):
    page = "<html><title>Port</title><h2>Fees<a href='#f'>¶</a></h2><h3>Cranes</h3>a<h2><p>Hours</p></h2>b"
    sections = {block.text: block.section for block in read(page).blocks}
    assert (sections["a"], sections["b"]) == (("Port", "Fees", "Cranes"), ("Port", "Hours"))


def test_rows_keep_their_header_and_spanning_cells(read):
    page = """<html><table><caption>Fees</caption>
        <tr><th rowspan=2>Quay<th colspan=2>Fee<tr><th>Day<th>Night
        <tr><td rowspan=2>North<td>12<td>15<tr><td><td><p>9<p>net</table>"""
    caption, *rows = read(page).blocks
    assert caption.text == "Fees"
    assert [row.text for row in rows[1:]] == ["North | 12 | 15", "North | | 9 net"]
    assert {(row.kind, row.header) for row in rows} == {("row", "Quay | Fee Day | Fee Night")}


@pytest.mark.parametrize(
    ("first_row", "header"),
    [("<td><td>2023<td>2024", "| 2023 | 2024"), ("<td>North<td>12<td>15", ""), ("<th>Quay<td>North", "")],
)
def test_a_header_that_is_not_marked(read, first_row, header):
    assert read(f"<html><table><tr>{first_row}<tr><td>South<td>7</table>").blocks[-1].header == header


def test_a_table_that_lays_out_the_page_is_not_data(read):
    page = "<html><table><tr><td>Side<td><h1>Fees</h1>Due<table><tr><td>North<td>12</table></table>"
    blocks = [(block.kind, block.text) for block in read(page).blocks]
    assert blocks == [("paragraph", "Side"), ("heading", "Fees"), ("paragraph", "Due"), ("row", "North | 12")]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("Fee: £<s>10</s>12 <strike>a</strike> <del>week</del>", "Fee: £12"),
        ("Pay<span style='TEXT-DECORATION: underline line-through'> <b>30</b> </span>60", "Pay 60"),
        (
            "<style>a:!{x:y} /* old */ p .was {text-decoration:line-through}</style><p><i class=was>3</i>6",
            "6",
        ),
        ("<ol><li>a<li style='text-decoration-line:line-through'>b<li><u>c</u></ol>", "1. a\n3. c"),
        (
            "<table><tr><th>Quay<th>Day<th>Night<tr><td>North<td style='text-decoration:line-through'>1<td>2",
            "Quay | Day | Night\nNorth | | 2",
        ),
    ],
    ids=range(5),
)
def test_struck_text_is_left_out_and_reported(read, body, text):
    reading = read(f"<html><body>{body}")
    assert reading.text == text
    assert [warning.partition(" (")[0] for warning in reading.warnings] == [
        "Struck-through text was left out"
    ]


def test_symbol_fonts_and_raised_digits(read):
    body = (
        "5 <font face=Symbol>m</font>m, 10<span style='vertical-align: super'>3</span> in 2019<sup>1,2</sup>"
    )
    assert read(f"<html><body>{body}").text == "5 µm, 10³ in 2019¹,²"


def test_the_caption_of_a_figure_comes_before_its_table(read):
    page = "<html><figure><table><tr><th>Quay<th>Fee<tr><td>North<td>12</table><figcaption>Fees</figcaption>"
    assert read(page).text == "Fees\nQuay | Fee\nNorth | 12"
