"""What is asked for comes whole and in its layout, and a quote brings what it needs."""

from functools import partial

import pytest

from rag.reading.blocks import Block, Reading
from rag.tools.quotes.units.lines import Lines
from rag.tools.quotes.units.widening import widen
from tests.support import asking
from tests.support.office import mail, report
from tests.support.pdfs import make_pdf

LEASE = """# Lease

1. Rent. The Tenant pays 900 euros a month. It is due on the first working day.

2. Repairs. The Tenant must mend:

(a) broken panes, at <b>any</b> time;

(b) dripping *taps*.

3. Pets. No dog or cat may be kept.
"""
GUIDE = """# Kettle

## Descaling the kettle

1. Fill it with vinegar and water.
2. Boil it, and wait an hour.
3. Rinse it twice.

## Cleaning the lid

Wipe the lid with a damp cloth.
"""
THREAD = [
    ("Una Roe", 2, "Stock count", "The stock count is on 3 June. The agency charges $1,200 for it."),
    (
        "Ben Ott",
        5,
        "Re: Stock count",
        "We have pushed it back to 17 June.\n\n> The stock count is on 3 June.",
    ),
    ("Ida Lam", 6, "Re: Stock count", "Approved."),
    ("Una Roe", 8, "Re: Stock count", "I will bring the scanners. Send me your shifts by 10 June."),
]


ask = partial(asking.ask, provider="quotes")


def widened(text, words):
    blocks = [
        Block(line[2:], "heading", section=(line[2:],)) if line.startswith("# ") else Block(line)
        for line in text.split("\n")
    ]
    lines = Lines(Reading(blocks))
    start = lines.text.index(words)
    return [lines.text[start:end].strip() for start, end in widen(lines, (start, start + len(words)))]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        (
            "b) Governing Law. Irish law applies.\nc) Notices. By post.",
            "b) Governing Law.",
            "Irish law applies.",
        ),
        (
            "b) Governing Law.\nIrish law applies.\nc) Notices.\nBy post.",
            "b) Governing Law.",
            "Irish law applies.",
        ),
        ("# Deposit\nIt is 500 euros.\n# Keys\nThere are two.", "Deposit", "It is 500 euros."),
        (
            "1. Rent. The rent is 900 euros. Pay on time.",
            "1. Rent. The rent is 900 euros.",
            "The rent is 900 euros.",
        ),
        (
            "Bay 3 is free. Bay 4 is let. Its fee is 40 euros.",
            "Its fee is 40 euros.",
            "Bay 4 is let. Its fee is 40 euros.",
        ),
        ("Bay 4 is let. This Lease ends in May.", "This Lease ends in May.", "This Lease ends in May."),
        ("Bay 4 is let.\n# Bay 5\nIts fee is 50 euros.", "Its fee is 50 euros.", "Its fee is 50 euros."),
        (
            "Bring these:\n- a tent\n- a stove\nFires are banned.",
            "Bring these:",
            "Bring these:\n- a tent\n- a stove",
        ),
        (
            "Bring these:\n- a tent\n- a stove\nFires are banned.",
            "a stove",
            "Bring these:\n- a tent\n- a stove",
        ),
        (
            "We tried two soils, as follows.\nClay held water. It cracked.\nSand drained.\nWe then sowed.",
            "We tried two soils, as follows.",
            "We tried two soils, as follows.\nClay held water. It cracked.\nSand drained.",
        ),
        (
            "Notice must be given in writing no later than\nthirty days before the end. Rent is due.",
            "Notice must be given",
            "Notice must be given in writing no later than\nthirty days before the end.",
        ),
    ],
)
def test_a_quote_is_widened_to_what_a_reader_needs(text, words, expected):
    assert widened(text, words) == [expected]


def test_a_day_that_opens_a_line_is_no_step():
    texts = ["8 April is too soon.", "Then:", "1 Open the lid.", "2 Pour."]
    assert [line.is_item for line in Lines(Reading(list(map(Block, texts)))).all] == [
        False,
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("question", ["Show me clause 2", "What does the repairs clause say?"])
async def test_a_clause_comes_whole_and_its_text_stays_text(services, add, question):
    add("lease.txt", LEASE)
    answer = (await ask(services, question)).answer
    assert "- (a) broken panes, at \\<b>any\\</b> time;\n- (b) dripping \\*taps\\*." in answer
    assert "must mend" in answer
    assert "900" not in answer
    assert "dog" not in answer


async def test_a_clause_that_is_not_there_is_not_replaced_by_another(services, add):
    add("lease.txt", LEASE)
    done = await ask(services, "Show me clause 9")
    assert done.outcome == "not_found"
    assert "I found no clause 9." in done.notice


async def test_a_procedure_comes_whole(services, add):
    add("guide.md", GUIDE)
    answer = (await ask(services, "How do I descale the kettle?")).answer
    assert "1. Fill it with vinegar and water.\n2. Boil it, and wait an hour.\n3. Rinse it twice." in answer
    assert "cloth" not in answer


async def test_a_section_over_several_passages_has_evidence_for_every_line(services, add):
    rules = "".join(f"Room {n} is swept and aired by the caretaker once a week.\n\n" for n in range(45))
    document = add("rules.md", f"# Rules\n\n## Upkeep\n\n{rules}The end is here.\n\n## Fees\n\nNone are due.")
    assert document.passages > 1
    done = await ask(services, "Show me the upkeep section")
    sources = {source.n: source for source in done.sources}
    assert done.sentences[-1].text == "The end is here."
    for sentence in done.sentences:
        (evidence,) = sentence.evidence
        assert sources[evidence.n].text[evidence.start : evidence.end].split() == sentence.text.split()


async def test_a_page_and_a_caption(services, add, tmp_path):
    pages = [
        "Bees fly far.\nFigure 1: Flights by month.",
        "Hives need shade.\nAs Figure 1 shows, May is busy.",
    ]
    add("bees.pdf", make_pdf(tmp_path / "bees.pdf", pages).read_bytes())
    page = await ask(services, "What does page 2 cover?")
    assert [each.text for each in page.sentences] == pages[1].split("\n")
    figure = await ask(services, "What is Figure 1 about?")
    assert [each.text for each in figure.sentences] == ["Figure 1: Flights by month."]


async def test_a_statement_is_a_table_and_not_another_years(services, add):
    add("halcyon.md", report("Halcyon Robotics, Inc.", "HLCY", 2024, 2100))
    answer = (await ask(services, "Show me the income statement")).answer
    assert "|---|--:|" in answer
    assert "| Net income |" in answer
    assert (await ask(services, "Show me the income statement for 2011")).outcome == "not_found"


async def test_a_thread(services, add):
    for number, fields in enumerate(THREAD):
        add(f"{9 - number}.eml", mail(*fields))
    day = await ask(services, "When is the stock count?")
    assert day.value == "17 June"
    assert "Ben Ott, 5 May 2025" in day.answer
    assert "3 June" not in day.answer
    assert "“3 June”" in day.notice
    approval = await ask(services, "Who signed off the stock count?")
    assert approval.value == "Ida Lam"
    assert "6 May 2025" in approval.answer
    for question in "What was in Una's mail of 8 May?", "Show me the last mail from Una":
        answer = (await ask(services, question)).answer
        assert "scanners" in answer
        assert "agency" not in answer
    assert (await ask(services, "What was in Ben's mail of 9 May?")).outcome == "not_found"


async def test_a_papers_authors(services, add):
    front = "# Soil and Seeds\n\nUna Roe, Ben Ott, Ida Lam\n\nUniversity of Vell"
    add("paper.md", f"{front}\n\n## Abstract\n\nWe sow beans in clay.\n\n## 1 Method\n\nWe water them.")
    assert "Una Roe, Ben Ott, Ida Lam" in (await ask(services, "Who are the authors?")).answer
