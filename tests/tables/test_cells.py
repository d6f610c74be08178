"""With no language model, a question that a cell answers gets that cell, and never a neighbour."""

import io

import openpyxl

from tests.arithmetic.test_arithmetic import REPORT, conversation
from tests.support.asking import ask

NOTE = """
## Segments

| (in thousands) | 2024 | 2023 |
| --- | --- | --- |
| Net sales | 700 | 650 |
| Rope | 410 | 300 |
"""
LOCKERS = "Locker,Member,Fee\n" + "".join(f"{n},M{1000 + n},{130 - n}\n" for n in range(1, 121) if n != 73)
FOOD_BANK = """# Food bank

| Year | Volunteers | Meals served |
| --- | --- | --- |
| 2022 | 40 | 12,000 |
| 2023 | 52 | 15,500 |
"""


async def values(services, *questions):
    answers = [await ask(services, each) for each in questions]
    return [each.value if each.outcome == "answered" else each.outcome for each in answers]


async def test_a_line_comes_from_the_statements_with_its_unit_and_row(services, add):
    add("acme.md", REPORT.format(name="Acme", scale="thousands", income=300) + NOTE)
    answer = await ask(services, "How much revenue did Acme make in 2024?")
    assert answer.value == "$2,000 thousand"
    assert answer.answer.startswith("Net sales, 2024: **$2,000 thousand**")
    [sentence] = answer.sentences
    assert sentence.evidence[0].text == "Net sales | $2,000 | $1,600"
    assert answer.answer[sentence.start : sentence.end].startswith("Net sales (in thousands)")
    assert await values(
        services, "Net income and total assets for 2023", "Rope in 2023", "What was the revenue in 2026?"
    ) == ["Net income, 2023: $120 thousand; Total assets, 2023: $2,000 thousand", "300 thousand", "not_found"]


async def test_follow_ups_change_the_year_or_the_line(services, add):
    add("acme.md", REPORT.format(name="Acme", scale="thousands", income=300))
    answers = await conversation(
        services, "What was the net income in 2024?", "what about the previous year?", "and inventories?"
    )
    assert [each.value for each in answers] == ["$200 thousand", "$120 thousand", "$250 thousand"]


async def test_companies_stand_side_by_side_and_a_stranger_gets_nothing(services, add):
    add("acme.md", REPORT.format(name="Acme", scale="thousands", income=300))
    add("borax.md", REPORT.format(name="Borax", scale="millions", income=450))
    both, stranger = await values(
        services, "Compare the operating income of Acme and Borax", "What was Corvale's net income in 2024?"
    )
    assert "acme.md, Operating income, 2024: $300 thousand" in both
    assert "borax.md, Operating income, 2024: $450 million" in both
    assert stranger == "not_found"


async def test_a_sentence_above_a_table_lends_it_no_words(services, add):
    above = "The unpaid repair cost of the old fleet was $7 million in 2024."
    add("fleet.md", f"{above}\n\n| | 2024 | 2023 |\n|---|---|---|\n| Cost | $100 | $82 |\n| Tax | 9 | 8 |")
    assert (await ask(services, "What was the unpaid repair cost in 2024?")).value != "$100"


async def test_a_row_is_found_by_its_identifier(services, add):
    add("lockers.csv", LOCKERS)
    assert await values(
        services,
        "What is the fee for locker 57?",  # another locker's fee is 57
        "Which locker does M1099 have?",
        "What is the fee for locker 73?",
        "Which locker does M1073 have?",
        "What colour is locker 57?",
        "How much is the fee for locker 300?",
    ) == ["73", "99", "not_found", "not_found", "not_found", "not_found"]


async def test_only_its_own_entry_of_a_list_is_read(services, add):
    entries = (
        f"Bin {n} is on floor {n % 4}." + f" Its fee is {n + 30} euros." * (n != 9) for n in range(1, 14)
    )
    add("bins.txt", "\n".join(entries))
    asked = (f"What is the fee of bin {n}?" for n in (7, 9, 20))
    assert await values(services, *asked) == ["37 euros", "not_found", "not_found"]


async def test_a_named_sheet_is_respected(services, add):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for month, cost in (("Jan", 111), ("Feb", 222), ("Mar", 333)):
        sheet = book.create_sheet(month)
        for row in (["Item", "Budget", "Actual"], ["Rent", 900, 905], ["Heating", 100, cost]):
            sheet.append(row)
    book.save(data)
    add("costs.xlsx", data.getvalue())
    asked = (f"What was the actual for heating{when}?" for when in (" in February", " in June", ""))
    assert await values(services, *asked) == ["222", "not_found", None]


async def test_a_forms_field(services, add):
    add("lease.md", "| Tenant | Ola Reed |\n|---|---|\n| Landlord | Ash Estates |\n| Deposit | 900 euros |")
    assert await values(services, "Who is the landlord?") == ["Ash Estates"]


async def test_a_headcount_is_not_added_up_over_the_years(services, add):
    add("report.md", FOOD_BANK)
    add("lockers.csv", LOCKERS)
    answer = await ask(services, "How many volunteers were there in total?")
    assert "92" not in answer.answer
    assert answer.table.rows == [["2022", "40"], ["2023", "52"]]
    assert "Locker" not in (await ask(services, "How many meals were served in 2025?")).answer


async def test_a_computed_answer_has_a_value(services, add):
    add("trips.csv", "Day,Driver,Fare,State\n1,Ann Oak,5,Paid\n1,Bo Elm,7,Paid\n2,Ann Oak,4,Void\n")
    assert await values(
        services,
        "What is the total fare, void included?",
        "Whose fares come to the highest total, regardless of state?",
    ) == ["16", "Ann Oak (9)"]
    add("claims.csv", "Claimant,Cost\nCy Ash,5\nDi Yew,7\nCy Ash,4\n")
    assert await values(services, "How much did Cy Ash claim?") == ["9"]


async def test_companies_are_ranked_by_a_count_in_their_text(services, add):
    for name, people in (("Acme", "1,200"), ("Borax", "340")):
        staff = f"\n## Employees\n\nAt the end of the year we employed {people} people.\n"
        add(f"{name.lower()}.md", REPORT.format(name=name, scale="thousands", income=300) + staff)
    assert await values(services, "Which company has the fewest employees?") == ["borax.md: 340"]
