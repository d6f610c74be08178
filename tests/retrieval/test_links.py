import pytest

from rag.retrieval.provisions import asks_only_for_parts, references_in
from rag.retrieval.queries import split_question
from rag.types import LOCAL_USER
from tests.support.asking import ask, passages_for
from tests.support.texts import BRIDGE, HANDBOOK, LEASE, TELESCOPE

FILLER = "\n\n".join(
    f"## {n}. Matter {n}\n\n{n}.1 " + f"The parties keep record number {n} in a dry and tidy store room. " * 6
    for n in range(4, 12)
)
AGREEMENT = f"""# Carriage agreement

## 1. Definitions

"Quiet Season" means the days from 1 November to 28 February.

"Harbour Dues" means the charges that a port authority levies on a vessel.

## 2. Refunds

2.1 The carrier refunds a cancelled booking in full, subject to clause 12.4(b).

## 3. Discounts

3.1 Freight is a fifth cheaper during the Quiet Season. For insurance of the cargo, see Annex G.

{FILLER}

## 12. Other terms

12.3 Notices are given in writing.

12.4 No sum is payable:

(a) after a storm warning; or

(b) for livestock and explosives,

except where the master agreed otherwise in the log.

12.5 Headings are for convenience only.
"""
ANNEX = "Underwriters stand good for 900 crowns a tonne."


@pytest.fixture
def search(services, add):
    for name, text in {"agreement.md": AGREEMENT, "Annex G.txt": ANNEX, "orchard.md": HANDBOOK}.items():
        add(name, text)
    return lambda query, **options: passages_for(services, query, **options)


def links(passages):
    return {passage.link: passage.text for passage in passages if passage.link}


def test_a_passage_brings_its_clause_its_definition_and_its_annex_from_another_file(search):
    refunds = links(search("Is a cancelled booking refunded?", size=3, mode="local"))
    assert "livestock" in refunds["Referred to as clause 12.4(b)"]
    discounts = links(search("When is freight cheaper?", size=6, mode="local"))
    assert discounts["Referred to as Annex G"] == ANNEX
    assert not links(search("Is a cancelled booking refunded?", mode="hybrid"))


def test_a_defined_term_comes_from_another_file(search, add):
    add("order.txt", "The buyer of the herring pays all Harbour Dues at Tromsø.")
    found = links(search("What does the buyer of the herring pay at Tromsø?", size=2, mode="local"))
    assert "port authority" in found["Defines Harbour Dues"]


async def test_a_clause_by_number_comes_whole_and_alone(search, services):
    done = await ask(services, "What does clause 12.4 say?")
    assert all(words in done.answer for words in ("No sum", "storm warning", "livestock", "master agreed"))
    assert "Notices" not in done.answer and "Headings" not in done.answer


async def test_by_default_an_answer_has_the_exception_that_it_is_subject_to(search, services):
    done = await ask(services, "Is a cancelled booking refunded?")
    assert "in full" in done.answer and "livestock" in done.answer and done.trace.mode == "local"


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("as in Section 4.2(a)(ii) and Schedule 3", ["Section 4.2(a)(ii)", "Schedule 3"]),
        ("under Section 13 of the Securities Exchange Act", []),
        ("Annex G\nInsurance", []),
        ("any SCHEDULED DOWNTIME", []),
        ("the schedule a month ahead, note 2,400 euros", []),
    ],
)
def test_references(text, written):
    assert [reference.written for reference in references_in(text)] == written


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("What is the rent, and when are plums pruned?", 2),
        ("Who built it? What did it cost? Is it open?", 3),
        ("What did the bridge, which opened in May, cost?", 1),
        ("What are the terms and conditions?", 1),
        ("Who pays and when?", 1),
        ("What is the fee if it was sent and was never delivered?", 1),
    ],
)
def test_questions_in_parts(question, parts):
    assert len(split_question(question)) == parts


async def test_each_part_of_a_question_is_answered(services, add):
    for name, text in {"lease.md": LEASE, "orchard.md": HANDBOOK, "bridge.md": BRIDGE}.items():
        add(name, text)
    done = await ask(services, "What is the monthly rent, and when are plum trees pruned?")
    assert "2,400" in done.answer and "July" in done.answer


def test_naive_is_by_meaning_alone_and_global_spreads_over_documents(search, services, add):
    add("telescope.md", TELESCOPE)
    scope = services.library.scope(LOCAL_USER, None)
    naive = services.search.within(scope, "storm warning", 3, mode="naive").trace
    assert naive.ranks and all(rank.keywords is None and rank.reranked is None for rank in naive.ranks)
    broad = services.search.within(scope, "What are the common themes?", 5)
    assert broad.trace.mode == "global" and broad.relevant
    assert len({passage.document for passage in broad.passages}) == 4


def test_a_question_about_something_in_a_clause_is_no_request_for_all_of_it():
    assert asks_only_for_parts("What does clause 12.4 of the contract say?")
    assert not asks_only_for_parts("According to Item 7, what was capital expenditure?")
    assert references_in("Does it comply with section 5 of the Data Act?", is_question=True) == []


async def test_a_short_clause_is_cited_under_its_own_heading(services, add):
    titles = ["Goods", "Price", "Records", "Notice", "Law"]
    clauses = (f"## Section {n}. {title}\n\nThis settles the {title}." for n, title in enumerate(titles, 1))
    add("short.md", "\n\n".join(["# Terms", *clauses]), "short")
    done = await ask(services, "What does section 4 say?", collection="short")
    assert [source.section.rpartition(" › ")[2] for source in done.sources] == ["Section 4. Notice"]
