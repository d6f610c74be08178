from datetime import date, timedelta

import pytest

from rag.errors import InvalidInput
from rag.retrieval.follow_ups import with_subject
from rag.retrieval.merging import joined, without_repeats
from rag.retrieval.naming import Named, find_named, named_pages, pointed_at
from rag.retrieval.provisions import Provisions, references_in
from rag.retrieval.queries import plan_queries
from rag.text.keywords import query_terms, terms
from rag.types import Filters, Turn
from storage.passages import PassageRecord
from tests.support.asking import passages_for
from tests.support.pdfs import make_pdf
from tests.support.texts import BRIDGE, LEASE

NAMES = {
    1: "NORTHWIND_2021_report.pdf",
    2: "NORTHWIND_2022_report.pdf",
    3: "Harbour Ferries 2022.pdf",
    4: "QUILLNETINC_AGREEMENT.pdf",
}


def hit(id, text, start=0, page=1):
    return PassageRecord(id, 1, id, start, start + len(text), [page], "", "", text), 1 / id


def asked(*questions):
    return [Turn(role="user", content=question) for question in questions]


@pytest.mark.parametrize(
    ("question", "contents"),
    [
        ("What did Northwind earn in FY2022?", {2}),
        ("Who leads Northwind?", {1, 2}),
        ("How many ships has Harbour Ferries?", {3}),
        ("Who signed for Quill?", {4}),
        ("Who signed for Quill.net?", {4}),
    ],
)
def test_a_question_names_documents(question, contents):
    assert find_named(question, NAMES).contents == contents


def test_most_questions_name_none():
    assert find_named("Who is the auditor?", NAMES) is None
    assert find_named("Which way is north?", NAMES) is None


def test_a_name_is_taken_out_only_where_it_points_at_a_document():
    assert find_named("the Quill.net agreement", NAMES).rest == "the ."
    assert pointed_at("Who signed the Quill.net agreement?", NAMES) == Named({4}, "Who signed the agreement?")
    assert pointed_at("Who leads Quill, says the report?", NAMES) is None


@pytest.mark.parametrize(
    ("written", "searched"),
    [
        ("Subject to clause 14.3(b) below", "14.3 (b)"),
        ("certified to ISO 27001", "ISO27001"),
        ("Die Verträge werden mit der Post gekündigt und sind nicht übertragbar", "Vertrag"),
        ("Договоры расторгаются", "договор"),
        ("租金每月支付", "租金"),
    ],
)
def test_words_match_across_spellings_and_inflections(written, searched):
    assert set(terms(written)) & set(query_terms(searched))


def test_an_identifier_is_told_from_its_neighbour():
    assert set(query_terms("clause 14.3(b)")) & set(terms("14.3(b)")) - set(terms("14.3(c) b"))


def test_a_follow_up_takes_its_subject_and_a_new_topic_does_not():
    history = asked("How long is the Tarn bridge?")
    assert with_subject("Who built it?", history) == "How long is the Tarn bridge? Who built it?"
    assert with_subject("When are apple trees pruned?", history) == "When are apple trees pruned?"


def test_the_users_own_words_are_always_searched():
    queries = plan_queries("Who built it?", asked("How long is the bridge?"), ["engineer of the bridge"])
    assert dict(queries.weighted)["Who built it?"] == 1


def test_repeats_go_but_not_clauses_that_differ_in_a_number_or_a_not():
    clause = "The tenant shall pay " + " ".join(f"w{chr(97 + n)}" for n in range(26)) + " within 10 days"
    texts = [
        clause,
        clause + " too",
        clause.replace("10", "30"),
        clause.replace("shall", "shall not"),
        clause.replace("days", "months"),
    ]
    kept = without_repeats(hit(n, text) for n, text in enumerate(texts, start=1))
    assert [passage.id for passage, _ in kept] == [1, 3, 4, 5]


def test_neighbours_on_a_page_share_a_place_while_there_is_room():
    hits = [hit(2, "second", 6), hit(1, "first"), hit(3, "third", 13, page=2)]
    assert [passage.text for passage, _ in joined(hits, 2, 2000)] == ["first\nsecond", "third"]
    assert [passage.text for passage, _ in joined(hits, 2, 10)] == ["second", "first"]


def test_filters_narrow_by_type_and_day(services, add):
    add("lease.MD", LEASE)
    add("bridge.txt", BRIDGE)

    def found(**filters):
        return {p.document for p in passages_for(services, "cost", filters=Filters(**filters))}

    today, day = date.today(), timedelta(days=2)
    assert found(file_types=[".md"]) == {"lease.MD"}
    assert found(added_from=today - day, added_to=today + day) == {"lease.MD", "bridge.txt"}
    assert found(added_from=today + day) == found(added_to=today - day) == set()
    with pytest.raises(InvalidInput, match="after the last"):
        found(added_from=today, added_to=today - day)


def test_a_repeated_question_is_not_searched_again_until_the_library_changes(services, add, monkeypatch):
    add("lease.md", LEASE)
    reranker, calls = services.encoders.reranker(), []
    score = reranker.score
    monkeypatch.setattr(reranker, "score", lambda *pair: calls.append(pair) or score(*pair))
    first = passages_for(services, "What is the rent?")
    assert passages_for(services, "What is the rent?") == first and len(calls) == 1
    add("lease.md", LEASE.replace("2,400", "2,600"))
    assert "2,600" in passages_for(services, "What is the rent?")[0].text


@pytest.mark.parametrize(
    ("question", "pages"),
    [
        ("The date on page 14?", {14}),
        ("See pp. 3-5", {3, 4, 5}),
        ("Who signs the last page?", {-1}),
        ("Page on", set()),
    ],
)
def test_a_question_names_pages(question, pages):
    assert named_pages(question) == pages


def test_a_named_page_comes_first(services, add, tmp_path):
    add(
        "log.pdf",
        make_pdf(
            tmp_path / "log.pdf",
            ["The date of arrival was in March.", "Sailed on 4 May.", "The date of sale is open."],
        ).read_bytes(),
    )
    assert passages_for(services, "What date is given on page 2?")[0].pages == [2]
    history = asked("What date is given on page 2?")
    assert passages_for(services, "And the sale?", history=history)[0].pages == [3]


def test_a_table_of_contents_is_not_taken_for_the_annex():
    text = "Annex A Prices\nAnnex B Ports\n" + "Body text. " * 200 + "\nAnnex B Ports\nTromsø and Bodø."
    provisions = Provisions([hit(1, text)[0]])
    start, end = provisions.clause(references_in("see Annex B")[0])
    assert text[start:end] == "Annex B Ports\nTromsø and Bodø."


def test_an_address_does_not_end_a_clause():
    text = "12. Notices\n221 Baker Street\n12.1 Email is no notice.\n13. Law"
    assert Provisions([hit(1, text)[0]]).clause(references_in("see clause 12")[0]) == (0, text.index("13."))
