"""The checker with its real model, on sentences written for these tests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rag.grounding.checker import Checker
from rag.grounding.findings import Context
from rag.models.encoders.entailment import Entailment
from rag.models.encoders.loader import Encoders
from rag.settings import Settings

LEASE = (
    "Larkspur Ferries lease.pdf › Terms\n"
    "The monthly rent is $2,400 and the deposit is $5,000. The lease begins on 5 March 2024. "
    "Either party may end the lease with a notice period of three months. "
    "The tenant shall not sublet the berth. The landlord repairs the pontoon. "
    "The landlord may raise the rent if the harbour dues increase. "
    "Invoices are payable within thirty (30) days. The insurer must pay at least $900 for each claim."
)
REPORT = (
    "The company carried 1,234,000 passengers last season. Its fleet is valued at 1,200 million euros. "
    "The ferry leaves Port Alder at 7:40 and 15:10. The crossing is 18 km long. "
    "Fuel costs rose by 12.4% during the winter. Fares went from $14 to $16. "
    "Tidewater Marine bought the shipyard from Quillon Holdings. The office is closed on Monday. "
    "The new engine was built in Norway. Northgate supplies the diesel for all vessels."
)
TABLE = "Results (in millions of dollars)\nItem | 2022 | 2023\nRevenue | 1,100 | 1,200\nNet income | 85 | 97"
PASSAGES = [LEASE, REPORT, TABLE]


@pytest.fixture
def checker(encoders):
    return Checker(encoders)


def quotes(judgement, passages=PASSAGES):
    return [passages[span.passage][span.start : span.end] for span in judgement.evidence]


@pytest.mark.parametrize(
    ("sentence", "evidence"),
    [
        ("According to the document, the monthly rent is **$2,400** [2].", "monthly rent"),
        ("The deposit is 5,000 dollars.", "deposit"),
        ("The lease starts on March 5, 2024.", "begins"),
        ("The lease begins in March 2024.", "begins"),
        ("The lease begins on 2024-03-05.", "begins"),
        ("The notice period is 3 months.", "notice"),
        ("The tenant is not allowed to sublet the berth.", "sublet"),
        ("No, the tenant can't sublet the berth.", "sublet"),
        ("Invoices must be paid within 30 days.", "Invoices"),
        ("The fleet is valued at €1.2 billion.", "fleet"),
        ("The company carried about 1.2 million passengers last season.", "passengers"),
        ("The company carried over a million passengers last season.", "passengers"),
        ("Fuel costs rose by 12 percent during the winter.", "Fuel"),
        ("The ferry leaves Port Alder at 3:10 pm.", "leaves"),
        ("The crossing is 18,000 metres long.", "crossing"),
        ("Fares went up to $16.", "Fares"),
        ("The shipyard was acquired by Tidewater Marine.", "shipyard"),
        ("Revenue was $1.2 billion in 2023.", "Revenue"),
        ("In 2022, net income was $85 million.", "Net income"),
        ("Revenue rose from $1,100 million in 2022 to $1,200 million in 2023.", "Revenue"),
    ],
)
def test_what_the_source_says_in_other_words_is_supported(checker, sentence, evidence):
    judgement = checker.check(sentence, PASSAGES)
    assert (judgement.verdict, judgement.reason) == ("supported", None)
    assert [evidence in quote for quote in quotes(judgement)] == [True], quotes(judgement)


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("The monthly rent is $2,600.", "The source says $2,400, not $2,600."),
        ("The monthly rent is $5,000.", "The source says $2,400, not $5,000."),
        ("The monthly rent is €2,400.", "The source says $2,400, not €2,400."),
        ("The lease begins on 6 March 2024.", "The source says 5 March 2024, not 6 March 2024."),
        ("The lease begins on May 5, 2024.", "The source says 5 March 2024, not May 5, 2024."),
        ("The lease begins in 2025.", "The source says 5 March 2024, not 2025."),
        ("The notice period is three weeks.", "The source says three months, not three weeks."),
        ("The notice period is six months.", "The source says three months, not six months."),
        ("Invoices are payable within 60 days.", "The source says thirty (30) days, not 60 days."),
        ("The insurer must pay at most $900 for each claim.", "The source sets the opposite limit at $900."),
        ("Its fleet is valued at 1,200 billion euros.", "1,200 million euros, not 1,200 billion euros."),
        ("The ferry leaves Port Alder at 7:45 and 15:10.", "The source says 7:40, not 7:45."),
        ("The crossing is 18 miles long.", "The source says 18 km, not 18 miles."),
        ("Fuel costs rose by 12.9% during the winter.", "The source says 12.4%, not 12.9%."),
        ("Fares went from $16 to $14.", "The source says $14, not $16."),
        ("The new engine was built in Sweden.", "The source says Norway, not Sweden."),
        ("The office is closed on Tuesday.", "The source says Monday, not Tuesday."),
        ("The ferry leaves Port Birch at 7:40 and 15:10.", "The source says Port Alder, not Port Birch."),
        (
            "Quillon Holdings bought the shipyard from Tidewater Marine.",
            "The source says this of Tidewater Marine",
        ),
        ("The tenant shall sublet the berth.", "The source denies this."),
        ("The landlord does not repair the pontoon.", "The source says this without the negation."),
        ("Revenue was $1,100 million in 2023.", "The source says 1,200 million, not $1,100 million."),
        ("Net income was $99 million in 2023.", "The source says 97 million, not $99 million."),
        ("Fuel costs fell by 12.4% during the winter.", "The source seems to say otherwise."),
    ],
)
def test_a_changed_detail_is_contradicted_in_plain_words(checker, sentence, reason):
    judgement = checker.check(sentence, PASSAGES)
    assert judgement.verdict == "contradicted"
    assert reason in judgement.reason
    assert len(judgement.evidence) == 1


@pytest.mark.parametrize(
    "sentence",
    [
        "The moon is made of cheese [1].",
        "The landlord may raise the rent.",
        "Southgate supplies the diesel for all vessels.",
        "The tenant repairs the pontoon.",
        "The new engine was built in Norway in 1998.",
        "The new engine was built in Norway by Halden Motors.",
        "The office is closed on Monday because the staff are on strike.",
        "Net income was $1,200 million in 2023.",
        "Revenue was $1,200 billion in 2023.",
        "Revenue was €1,200 million in 2023.",
        "Revenue was $1,200 million in 2021.",
        "The company carried 1,234,001 passengers last season.",
        "Invoices are payable within 30 business days.",
    ],
)
def test_what_the_source_does_not_say_never_passes(checker, sentence):
    judgement = checker.check(sentence, PASSAGES)
    assert judgement.verdict in ("unsupported", "contradicted")
    assert judgement.reason


def test_a_condition_that_the_question_states_need_not_be_repeated(checker):
    context = Context("Can the landlord raise the rent if harbour dues increase?")
    assert checker.check("The landlord may raise the rent.", PASSAGES, context=context).verdict == "supported"


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("The pilot works in Operations.", None),
        ("The pilot works in Finance.", "The source says Operations, not Finance."),
        ("The hold must stay below -18 °C.", None),
        ("The hold must stay below 18 °C.", "The source says -18 °C, not 18 °C."),
        ("The hold must stay above -18 °C.", "The source sets the opposite limit at -18 °C."),
        ("Northgate reimburses the travel costs of all staff.", None),
        ("Southgate reimburses the travel costs of all staff.", "The sources do not mention Southgate."),
    ],
)
def test_rows_signs_and_the_name_in_a_title(checker, sentence, reason):
    passages = [
        "Northgate handbook › Rules\nThe Company reimburses the travel costs of all staff. "
        "The hold must stay below -18 °C.",
        "Role | Team\nClerk | Finance\nPilot | Operations",
    ]
    assert checker.check(sentence, passages).reason == reason


def test_a_line_break_inside_a_sentence_does_not_split_the_evidence(checker):
    passage = (
        "Dogs are carried on the lower deck of the ferry and must\nnot enter the cabin.\nBicycles are free."
    )
    judgement = checker.check("Dogs must enter the cabin.", [passage])
    assert judgement.verdict == "contradicted"
    assert quotes(judgement, [passage]) == [passage.rpartition("\n")[0]]


def test_a_quotation_needs_no_model_and_a_failure_is_no_pass(checker, monkeypatch):
    monkeypatch.setattr(Entailment, "infer", lambda *_: 1 / 0)
    assert checker.check("The tenant shall not sublet the berth.", PASSAGES).verdict == "supported"
    assert checker.check("The deposit is $5,000.", PASSAGES).verdict == "supported"
    failed = checker.check("The pontoon is mended by the landlord.", PASSAGES)
    assert (failed.verdict, quotes(failed)) == ("unchecked", ["The landlord repairs the pontoon."])


@pytest.mark.parametrize(
    "source", ["It is not true that the pier is safe.", "Nobody believes the pier is safe."]
)
def test_a_clipping_that_drops_a_denial_is_no_quotation(checker, source):
    assert checker.check("The pier is safe.", [source]).verdict != "supported"


def test_the_cited_passage_is_the_evidence_only_if_it_is_as_good(checker):
    passages = ["The crossing is 18 km long.", "Dogs travel free.", "The crossing is 18 km long."]
    for cited, expected in [((), 0), ((2,), 2), ((1,), 0)]:
        assert (
            checker.check("The crossing has a length of 18 km.", passages, cited).evidence[0].passage
            == expected
        )


def test_a_sentence_may_rest_on_two_passages(checker):
    judgement = checker.check("The landlord repairs the pontoon, and the crossing is 18 km long.", PASSAGES)
    assert judgement.verdict == "supported"
    assert {span.passage for span in judgement.evidence} == {0, 1}


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("Die Fähre fährt im Winter nicht.", "Die Fähre fährt im Winter zweimal täglich."),
        ("The ferry runs twice a day in winter.", "Die Fähre fährt im Winter zweimal täglich."),
        ("渡轮每天两班。", "码头在北边。冬季渡轮每天两班。"),
    ],
)
def test_other_languages_are_unchecked_without_their_model(checker, sentence, passage):
    judgement = checker.check(sentence, [passage])
    assert judgement.verdict == "unchecked" and judgement.reason.endswith("multilingual checker is off.")


@pytest.mark.parametrize(("model", "reason"), [("off", "is off"), ("no such folder", "cannot be used")])
def test_without_a_model_nothing_passes(model, reason):
    checker = Checker(Encoders(Settings(check_model=model)))
    judgement = checker.check("The landlord repairs the pontoon.", PASSAGES)
    assert judgement.verdict == "unchecked"
    assert reason in judgement.reason
    assert quotes(judgement) == ["The landlord repairs the pontoon."]
    assert checker.check("Hello!", PASSAGES).verdict == "no_claim"


def test_nearest_finds_evidence_in_any_script():
    passages = ["码头在北边。冬季渡轮每天两班。", "Паром ходит зимой. Причал закрыт."]
    checker = Checker(Encoders(Settings(check_model="off")))
    chinese = checker.nearest("渡轮每天两班。", passages, reason="Stopped.")
    assert (chinese.verdict, chinese.reason, chinese.overlap) == ("unchecked", "Stopped.", 1.0)
    assert quotes(chinese, passages) == ["冬季渡轮每天两班。"]
    assert quotes(checker.nearest("Причал сейчас закрыт.", passages), passages) == ["Причал закрыт."]
    assert checker.nearest("Cheese.", passages).evidence == ()


@pytest.mark.parametrize(
    ("sentence", "passages", "verdict"),
    [
        ("The pier is safe.", [], "unsupported"),
        ("The pier is safe.", ["", " \n"], "unsupported"),
        ("", PASSAGES, "no_claim"),
        ("the pier " * 400, PASSAGES, "unchecked"),
        ("The pier is safe \ud800.", ["|", "| | |\n| |", "x" * 5000], "unsupported"),
        (f"The rent is ${'9' * 400}.", PASSAGES, "contradicted"),
    ],
    ids=range(6),
)
def test_odd_input(checker, sentence, passages, verdict):
    assert checker.check(sentence, passages).verdict == verdict


def test_threads_get_the_same_verdicts(checker):
    sentences = ["The pontoon is mended by the landlord.", "The rent is $9.", "Cats ride free."] * 3
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda sentence: checker.check(sentence, PASSAGES), sentences))
    assert together == [checker.check(sentence, PASSAGES) for sentence in sentences]
