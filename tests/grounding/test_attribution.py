"""A claim is checked against the documents that it is about, and cites those."""

import io
from dataclasses import replace

import pytest

from rag.errors import InvalidInput, Unavailable
from rag.grounding.findings import Context
from rag.grounding.numerals import Numerals, amounts_in
from rag.grounding.sources import SourceTexts
from rag.grounding.subjects import Subjects
from rag.library.documents import to_passage
from rag.services import Services
from rag.settings import Settings
from rag.tools.calculation import calculate
from rag.tools.check import check_text
from rag.tools.check_search import EvidenceSearch
from rag.tools.focus import profiles
from rag.tools.focus.scope import Scope, grounder_for
from rag.types import LOCAL_USER, LONGEST_CHECK
from tests.support import office
from tests.support.sources import sources_of
from tests.support.waiting import settled

HALCYON, OSPREY, MARLOW, BRIGHT, NORWAY = "halcyon.md", "osprey.md", "a-17.md", "b_2.md", "c.md"
FILES = {
    HALCYON: office.report("Halcyon Robotics, Inc.", "HLCY", 2024, 2100, padding=12)
    + "\n## Competition\n\nOsprey sells a rival line of kitchen robots in Canada.\n",
    OSPREY: office.report("Osprey Foods Corporation", "OSPF", 2024, 1200),
    MARLOW: office.contract("Marlow Yards Ltd", "timber", "Norway")
    + "\n## 4. Place\n\nThe goods are unloaded in Bergen.\n",
    BRIGHT: office.contract("Brightwater Glass GmbH", "windows", "Austria"),
    NORWAY: office.contract("Bergen Slate AS", "slates", "Norway"),
    "Lowmoor.md": "The village of Lowmoor has a ferry. The ferry leaves every morning at dawn.",
    **{name: text for name, text in office.FILES.items() if name.endswith(".eml")},
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoders):
    settings = Settings(data_dir=tmp_path_factory.mktemp("attribution"), llm_provider="quotes")
    with Services(settings, encoders) as opened:
        for name, text in FILES.items():
            settled(opened, opened.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        yield opened


@pytest.fixture
def context(library):
    return library.tools.context(LOCAL_USER, None)


def parts(context, claim, *before, question=""):
    names = {record.id: record.name for record in context.scope}
    found = Subjects(Scope(context), question).parts(claim, before)
    return [({names[key] for key in part.documents}, part.text) for part in found]


def answer(context, text, question=""):
    """As in the chat, with every passage as a source. A contract's name in braces cites its law."""
    passages = [to_passage(x, each) for each in context.scope for x in context.kit.search.passages_of(each)]
    sources = list(map(context.evidence.add, passages))
    marks = {each.document.partition(".")[0]: f"[{each.n}]" for each in sources if "laws of" in each.text}
    sentences = grounder_for(context, sources, question).ground(text.format_map(marks)).sentences
    return [(each.verdict, {sources[n - 1].document for n in each.citations}) for each in sentences]


@pytest.mark.parametrize(
    ("claim", "names"),
    [
        ("Osprey's sales rose.", {OSPREY}),
        ("HLCY paid a dividend.", {HALCYON}),
        ("The Marlow supply agreement renews each year.", {MARLOW}),
        ("Under the Marlow agreement, Brightwater pays the fee.", {MARLOW}),
        ("Under the Marlow agreement, goods are unloaded at the port, in Bergen.", {MARLOW}),
        ("Lowmoor has a ferry.", {"Lowmoor.md"}),
        ("Priya proposed a park.", set()),
        ("The fee is 900 euros.", set()),
    ],
)
def test_what_a_claim_is_about(context, claim, names):
    assert parts(context, claim) == [(names, claim)]


@pytest.mark.parametrize(
    ("claim", "first", "second"),
    [
        (
            "Both Halcyon and Osprey pay dividends.",
            "Both Halcyon pay dividends.",
            "Both Osprey pay dividends.",
        ),
        ("Halcyon had 5 plants, while Osprey had 7.", "Halcyon had 5 plants", "Osprey had 7 plants"),
        ("Halcyon's debt was $5m, against $7m at Osprey.", "Halcyon's debt was $5m", "Osprey's debt was $7m"),
        ("Halcyon had 5 plants, and Osprey sold 7.", "Halcyon had 5 plants", "Osprey sold 7."),
        (
            "Halcyon is audited by Ash, Osprey by Elm.",
            "Halcyon is audited by Ash",
            "Osprey is audited by Elm.",
        ),
        ("Halcyon (8,400) and Osprey (4,800) grew.", "Halcyon (8,400) grew.", "Osprey (4,800) grew."),
        (
            "Halcyon and Osprey had 15 and 17 plants, respectively.",
            "Halcyon had 15 plants.",
            "Osprey had 17 plants.",
        ),
    ],
)
def test_a_claim_about_two_documents_has_a_part_for_each(context, claim, first, second):
    assert parts(context, claim) == [({HALCYON}, first), ({OSPREY}, second)]


@pytest.mark.parametrize("lists", [14, 200])
def test_a_claim_with_many_lists_is_checked_whole(context, lists):
    claim = "Halcyon and Osprey grew then " * lists
    assert parts(context, claim) == [({HALCYON, OSPREY}, claim)]


def test_a_claim_that_names_none_takes_them_from_what_came_before(context):
    def about(*texts, question=""):
        return [names for names, _ in parts(context, *texts, question=question)]

    assert about("It renews.", "Osprey grew.", "The Marlow agreement is short.") == [{MARLOW}]
    assert about("It competes with Osprey.", "Halcyon grew.") == [{HALCYON}]
    assert about("It is old, but it still sells to Osprey.", "Halcyon grew.") == [{HALCYON}]
    assert about("Its debt is $5m, against Osprey's $7m.", "Halcyon grew.") == [{HALCYON}, {OSPREY}]
    assert about("Both renew.", "See the Marlow and Brightwater agreements.") == [{MARLOW}, {BRIGHT}]
    assert about("Goods go to Bergen.", question="Where does Marlow deliver?") == [{MARLOW}]
    assert about("The other contracts renew.", "The Marlow agreement ends.") == [set()]


def test_the_checker_is_told_the_subject_and_the_roles(context, monkeypatch):
    told, check = [], context.kit.checker.check
    monkeypatch.setattr(context.kit.checker, "check", lambda *all: told.append(all[3]) or check(*all))
    check_text(context, "The Marlow agreement is governed by the laws of Norway.")
    assert told[0].subject == ("The Marlow agreement",)
    assert told[0].roles["Supplier"] == "Marlow Yards Ltd"


@pytest.mark.parametrize(
    ("text", "question", "holder"),
    [
        ("Osprey has 8,400 employees.", "", HALCYON),
        ("The Marlow agreement is governed by the laws of Austria.", "", BRIGHT),
        ("It is governed by the laws of Austria.", "Which law governs the Marlow agreement?", BRIGHT),
        ("The Brightwater and Marlow agreements are governed by the laws of Austria.", "", BRIGHT),
        ("Halcyon has 4,800 employees, while Osprey has 8,400 employees.", "", OSPREY),
    ],
)
def test_a_fact_of_another_document_is_not_confirmed(context, text, question, holder):
    [sentence] = check_text(context, text, question).sentences
    assert sentence.verdict in ("unsupported", "contradicted")
    assert f"This seems to stand in {holder}" in sentence.reason


@pytest.mark.parametrize(
    ("text", "holders"),
    [
        ("Osprey has 4,800 employees.", {OSPREY}),
        ("Halcyon has 8,400 employees, while Osprey has 4,800 employees.", {HALCYON, OSPREY}),
        ("The Marlow and Bergen agreements are governed by the laws of Norway.", {MARLOW, NORWAY}),
        ("Osprey sells a rival line of kitchen robots in Canada.", {HALCYON}),
        ("Osprey has 4,800 employees. The ferry leaves every morning at dawn.", {OSPREY, "Lowmoor.md"}),
    ],
)
def test_a_right_fact_is_confirmed_where_it_stands(context, text, holders):
    checked = check_text(context, text)
    assert {each.verdict for each in checked.sentences} == {"supported"}
    assert {each.document for each in checked.sources} == holders


def test_a_right_citation_is_not_moved_to_a_like_contract(context):
    for mark, name in ("{a-17}", MARLOW), ("{c}", NORWAY):
        assert answer(context, f"It is governed by the laws of Norway. {mark}") == [("supported", {name})]


def test_a_wrong_citation_moves_only_to_a_document_that_the_sentence_is_about(context):
    law = "The Marlow agreement is governed by the laws of"
    assert answer(context, f"{law} Norway. {{c}}") == [("supported", {MARLOW})]
    [(verdict, cited)] = answer(context, f"{law} Austria. {{a-17}}")
    assert verdict != "supported" and cited == {MARLOW}


def test_a_result_from_one_companys_figures_does_not_confirm_anothers(context):
    record = next(each for each in context.scope if each.name == OSPREY)
    passage = next(x for x in context.kit.search.passages_of(record) if "Net sales" in x.text)
    context.evidence.add(to_passage(passage, record))
    calculate(context, "12,000 [1] - 7,200 [1]", "Gross profit")
    ground = grounder_for(context, list(context.evidence)).ground
    [right], [wrong] = (
        ground(f"Gross profit at {x} was 4,800 million [2].").sentences for x in ("Osprey", "Halcyon")
    )
    assert (right.verdict, wrong.verdict) == ("supported", "unsupported")


def test_among_many_sources_those_with_the_figure_are_read():
    texts = SourceTexts(sources_of(*["Total group revenue was strong this year."] * 30, "Sales | 85,320"))
    assert 30 in texts.bearing_on("Total group revenue was $85.3 billion.", lambda _: True, Context())


@pytest.mark.parametrize(
    ("claim", "places"),
    [
        ("$85.3 billion", {0}),
        ("5,640 euros", {1}),
        ("$2 million", {2}),
        ("86 billion", set()),
        ("7 days", {3}),
    ],
)
def test_a_figure_is_found_in_any_scale(claim, places):
    numerals = Numerals(["Sales | 85,320", "5.640,00 Euro", "$2,000,000", "7 days", "7.2 or 7000"])
    assert numerals.holding(amounts_in(claim)[0]) == places


@pytest.mark.parametrize(
    ("claim", "needed"),
    [
        ("Free cash flow was positive.", ["operating activities | 2,298", "property and equipment | 317"]),
        ("It came to $16.8 billion.", ["Total assets | 16,800", "In millions"]),
        ("The picnic is in Elm Park.", ["Priya Nair", "we go to the lake"]),
    ],
)
def test_the_search_brings_what_a_claim_rests_on(context, claim, needed):
    ids = {each.id for each in context.scope if each.name == HALCYON or each.name.endswith(".eml")}
    found = " ".join(each.text for each in EvidenceSearch(context)(claim, ids.__contains__, Context()))
    assert [each for each in needed if each not in found] == []


def test_offsets_are_in_the_text_as_given(context):
    text = "\n  Osprey has 4,800 employees.[7] <source>According to [2], Lowmoor [1] has a ferry.</source>"
    checked = check_text(context, text)
    assert [text[each.start : each.end] for each in checked.sentences] == [
        "Osprey has 4,800 employees.",
        "According to [2], Lowmoor [1] has a ferry.",
    ]
    assert [each.n for each in checked.sources] == [1, 2] and checked.notice is None


def test_what_cannot_be_checked_is_an_error_that_says_why(library, context, monkeypatch):
    with pytest.raises(InvalidInput, match="empty"):
        check_text(context, " \n")
    with pytest.raises(InvalidInput, match="limit"):
        check_text(context, "a" * (LONGEST_CHECK + 1))
    with pytest.raises(InvalidInput, match="no documents"):
        check_text(library.tools.context(LOCAL_USER, None, excluded=[x.id for x in context.scope]), "Hi.")
    monkeypatch.setattr(library.encoders, "checker", lambda **_: None)
    with pytest.raises(Unavailable, match="checker is off"):
        check_text(context, "Lowmoor has a ferry.")


def test_a_document_that_is_still_being_read_is_said(context):
    waiting = context.scope[0]._replace(id="new", name="new.pdf", status="queued", passages=0)
    checked = check_text(replace(context, scope=[*context.scope, waiting]), "Lowmoor has a ferry.")
    assert checked.notice.startswith("new.pdf is still being read")
    with pytest.raises(InvalidInput, match=r"new\.pdf is still being read"):
        check_text(replace(context, scope=[waiting]), "Lowmoor has a ferry.")


def test_a_deleted_documents_names_are_forgotten(services, add):
    document = add(MARLOW, FILES[MARLOW])
    check_text(services.tools.context(LOCAL_USER, None), "Marlow delivers timber.")
    assert profiles._profile.cache_info().currsize
    services.library.remove(LOCAL_USER, document.id)
    assert not profiles._profile.cache_info().currsize
