"""Summaries without a language model, by the kind of document."""

from tests.support.asking import ask

CONTRACT = """SUPPLY AGREEMENT

This Agreement is made on 3 May 2026 between Alder Mills Ltd (the “Supplier”) and Oak Homes Ltd (the “Buyer”).

1. Supply. The Supplier agrees to sell and deliver roof timber to the Buyer.

2. Price. The Buyer shall pay a fee of $4,000 per month within 30 days of each invoice.

3. Term. The term of this Agreement shall commence on 1 June 2026 and continue for two years.

4. Headings. This Agreement may be executed in any number of counterparts.

5. Governing Law. This Agreement shall be governed by the laws of Norway.
"""
REPORT = """# Fernhill Tools Inc. Annual Report 2025

## Item 1. Business

Fernhill is a maker of garden tools for professional growers.

## Consolidated Statements of Income

| (In millions) | 2025 | 2024 |
| --- | --- | --- |
| Service revenue | 40 | 30 |
| Total revenue | 940 | 810 |
| Cost of sales | 600 | 520 |
| Operating income | 120 | 90 |
| Net income including noncontrolling interest | 88 | 66 |
| Net income attributable to Fernhill | 85 | 64 |

## Certifications

A signed original of this written statement has been provided to the Company.
"""
PAPER = """# Counting Herons from the Air

Ada Lind and Bo Marsh

University of Dunmere

## Abstract

Counts of herons on foot are slow. We propose a way to count herons from drone images. Our method first finds
nests and then counts the birds in each. We find that accuracy improves by 12% over counts on foot.

## Limitations

The detector cannot see nests under dense leaves.

## References

Vale, K. (2019). Herons of the northern marshes are declining. Bird Study.
"""


async def summary(services, add, name, text):
    add(name, text, name.partition(".")[0])
    done = await ask(services, "Summarise", collection=name.partition(".")[0])
    opening, *sections = done.answer.split("#### ")
    return opening.strip(), {each.partition("\n")[0]: each for each in sections}, done.answer


async def test_a_contract_has_its_parties_and_points_and_says_what_it_lacks(services, add):
    opening, under, answer = await summary(services, add, "supply.txt", CONTRACT)
    assert "a contract between Alder Mills Ltd and Oak Homes Ltd, dated 3 May 2026" in opening
    assert "roof timber" in under["Subject"] and "two years" in under["Term"]
    assert "$4,000" in under["Payment"] and "Norway" in under["Law and disputes"]
    assert "counterparts" not in answer and answer.endswith("Nothing was picked out for: termination.")


async def test_a_report_has_whole_lines_with_their_unit_and_periods(services, add):
    opening, under, answer = await summary(services, add, "fernhill.md", REPORT)
    assert "an annual report" in opening and "garden tools" in under["Business"]
    assert "Total revenue (In millions) — 2025: 940; 2024: 810" in under["Key figures"]
    assert "Fernhill (In millions) — 2025: 85" in under["Key figures"]
    assert not any(words in answer for words in ("Service revenue", "88", "signed original"))


async def test_a_paper_has_its_aim_method_results_and_limits(services, add):
    _, under, answer = await summary(services, add, "herons.md", PAPER)
    assert "We propose" in under["Aim"] and "finds nests" in under["Method"]
    assert "12%" in under["Results"] and "dense leaves" in under["Limits"] and "Vale" not in answer


async def test_a_sheet_is_described_from_all_of_its_rows(services, add):
    rows = "".join(f"2026-03-{day:02},{'Kirk' if day % 4 else 'Holt'},{day * 5}\n" for day in range(1, 25))
    *_, answer = await summary(services, add, "orders.csv", f"Date,Depot,Cost\n{rows}")
    assert "24 rows" in answer and "from 2026-03-01 to 2026-03-24" in answer
    assert "Kirk (18 rows), Holt (6 rows)" in answer and "Cost: from 5 to 120" in answer


async def test_a_thread_is_told_in_order_and_without_what_it_quotes(services, add):
    mail = "From: {}@example.org\nTo: all@example.org\nSubject: Roof\nDate: {} May 2026 09:00 +0000\n\n{}\n"
    add(
        "a.eml", mail.format("bo", 9, "Ann,\n\nIt is now on 20 May.\n\n> The roofer comes on 12 May."), "roof"
    )
    add("b.eml", mail.format("ann", 4, "Hello Bo,\n\nThe roofer comes on 12 May.\n\nAnn"), "roof")
    done = await ask(services, "Summarise all my documents", collection="roof")
    assert [each.text for each in done.sentences] == ["The roofer comes on 12 May.", "It is now on 20 May."]
