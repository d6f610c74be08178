import math
from types import SimpleNamespace

import pytest

from rag.errors import Unavailable
from rag.grounding.checker import Checker
from rag.grounding.foreign import PARTLY_CHECKED
from rag.grounding.statements import split_answer
from rag.models.encoders import multilingual_entailment
from rag.models.encoders.entailment import Inference
from rag.models.encoders.loader import Encoders
from rag.settings import Settings

FERRY = "The ferry was rebuilt by Nordwerft for $230,000. It has been back in service since 8 April 2024."
LEASE = (
    "Die Miete für das Lager ist 1.250 Euro im Monat. Die Frist für eine Kündigung ist drei Monate. "
    "Das Dach wird von der Firma Holger Brandt repariert."
)
UMSATZ = "Kennzahlen in Mio. €\n| Posten | 2024 | 2023 |\n| --- | --- | --- |\n| Umsatz | 1.577 | 88,5 |"
SALES = "Results (in millions)\n| Item | 2024 | 2023 |\n| --- | --- | --- |\n| Net sales | $1,577 | $1,402 |"


@pytest.fixture
def reading(encoders, monkeypatch):
    """A checker whose multilingual model is a function of the premise and the claim."""

    def reading(entails):
        def infer(pairs):
            odds = [0.98 if entails(*pair) else 0.01 for pair in pairs]
            return [Inference(math.log(each), math.log(0.99 - each), math.log(0.01)) for each in odds]

        def get(role, **options):
            is_faked = role is multilingual_entailment.ROLE
            return SimpleNamespace(infer=infer) if is_faked else Encoders.get(encoders, role, **options)

        monkeypatch.setattr(encoders, "get", get)
        return Checker(encoders)

    return reading


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("La reforma del ferry costó 230.000 dólares.", FERRY),
        ("渡轮自2024年4月8日起恢复运营。", FERRY),
        ("The rent is €1,250 a month, and the notice period is 3 months.", LEASE),
        ("Der Umsatz lag 2024 bei 1.577 Mio. $ und ist damit hoch.", SALES),
        ("Der Umsatz betrug 1.577 Mio. $.", SALES),
        ("Revenue was €1,577 million in 2024.", UMSATZ),
        ("Revenue was €88.5 million in 2023.", UMSATZ),
        ("Die Instandsetzung ist Sache von Holger Brandt.", LEASE),  # a noun is no name
    ],
)
def test_without_the_model_right_details_are_not_a_pass(encoders, claim, source):
    judgement = Checker(encoders).check(claim, [source])
    assert judgement.verdict == "unchecked"
    assert judgement.reason == f"{PARTLY_CHECKED} The multilingual checker is off."


@pytest.mark.parametrize(
    ("claim", "source", "named"),
    [
        ("La reforma del ferry costó 320.000 dólares.", FERRY, "320.000 dólares"),
        ("La reforma del ferry costó 230.000 euros.", FERRY, "230.000 euros"),
        ("Паром снова ходит с 9 апреля 2024 года.", FERRY, "9 апреля 2024"),
        ("The notice period is three weeks.", LEASE, "three weeks"),
        ("Der Umsatz lag 2024 bei 1.402 Mio. $ und ist damit hoch.", SALES, "1.402 Mio. $"),
        ("Der Umsatz lag 2024 bei 1.577 Mrd. $ und ist damit hoch.", SALES, "1.577 Mrd. $"),
        ("Das Dach wird von Petra Lindner repariert.", LEASE, "Petra Lindner"),
    ],
)
def test_without_the_model_a_wrong_detail_is_flagged(encoders, claim, source, named):
    judgement = Checker(encoders).check(claim, [source])
    assert judgement.verdict == "unsupported" and named in judgement.reason


def test_the_reason_says_that_the_model_is_on_its_way(encoders, monkeypatch):
    def get(role, **options):
        if role is multilingual_entailment.ROLE:
            raise Unavailable("It is still being downloaded.")
        return Encoders.get(encoders, role, **options)

    monkeypatch.setattr(encoders, "get", get)
    judgement = Checker(encoders).check("Die Miete ist 1.250 Euro im Monat.", [LEASE])
    assert judgement.verdict == "unchecked" and judgement.reason.endswith("It is still being downloaded.")


def test_the_model_reads_the_figure_as_the_claim_writes_it(reading):
    checker = reading(lambda premise, claim: "rebuilt by Nordwerft for 23万美元" in premise)
    judgement = checker.check("渡轮的改造花了23万美元。", [FERRY])
    assert judgement.verdict == "supported"
    assert [FERRY[start:end] for _, start, end in judgement.evidence] == [FERRY.partition(" It has")[0]]


def test_an_invented_clause_fails_a_sentence_that_passes_whole(reading):
    checker = reading(lambda premise, claim: "Miete" in claim)
    judgement = checker.check("Die Miete ist 1.250 Euro im Monat, und das Lager wird gut geheizt.", [LEASE])
    assert judgement.verdict == "unsupported" and "wird gut geheizt" in judgement.reason


def test_a_figure_is_contradicted_only_if_the_claim_holds_with_the_sources(reading):
    claim = "Die Miete für das Lager ist 1.520 Euro im Monat."
    judgement = reading(lambda *_: True).check(claim, [LEASE])
    assert (judgement.verdict, judgement.reason) == (
        "contradicted",
        "The source says 1.250 Euro, not 1.520 Euro.",
    )
    assert reading(lambda *_: False).check(claim, [LEASE]).verdict == "unsupported"


def test_one_party_is_not_taken_for_the_other(reading):
    checker, lease = (
        reading(lambda *_: True),
        ["Der Vermieter repariert das Dach. Der Mieter zahlt die Heizung."],
    )
    assert checker.check("Der Vermieter repariert das Dach.", lease).verdict == "supported"
    judgement = checker.check("Der Mieter repariert das Dach.", lease)
    assert judgement.verdict == "unsupported" and "“Vermieter”" in judgement.reason


def test_english_evidence_beside_a_foreign_passage_needs_no_other_model(reading):
    checker = reading(lambda *_: pytest.fail("The multilingual model was asked."))
    assert checker.check("The ferry was rebuilt by Nordwerft.", [LEASE, FERRY]).verdict == "supported"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Der Kurs am 8. April entfällt.", "Neuer Termin: 3. Mai."],
        ["Der Umsatz lag bei 1.577 Mio. $ und der Gewinn bei 2 Mio. Euro.", "Das ist viel."],
        ["Es waren 3 Mio.", "Die Brücke stammt aus dem 19. Jahrhundert."],
        ["There were 8.", "April had more."],
    ],
)
def test_an_ordinal_or_a_short_form_ends_no_statement(sentences):
    assert [each.text for each in split_answer(" ".join(sentences))[1]] == sentences


@pytest.mark.slow
def test_the_real_models():
    """The multilingual checker's download is 574 MB."""
    names = {
        name: Settings.model_fields[name].default
        for name in ("multilingual_model", "multilingual_check_model")
    }
    checker = Checker(Encoders(Settings(**names)))
    assert checker.wait_until_ready() and checker.wait_for_other_languages()
    expected = {
        "Nordwerft reconstruyó el ferry por 230.000 dólares.": "supported",
        "Nordwerft reconstruyó el ferry por 320.000 dólares.": "contradicted",
        "Nordwerft reconstruyó el ferry, que ahora lleva un motor eléctrico.": "unsupported",
        "渡轮自2024年4月8日起恢复运营。": "supported",
        "Паром больше не ходит.": "unsupported",
        "The firm Holger Brandt repairs the roof.": "supported",
        "The tenant has to repair the roof herself.": "unsupported",
        "Der Nettoumsatz betrug 2024 rund 1,6 Mrd. $.": "supported",
    }
    assert {claim: checker.check(claim, [LEASE, FERRY, SALES]).verdict for claim in expected} == expected


@pytest.mark.parametrize("heading", ["§ 3 Kündigung", "3 Kündigung"])
def test_the_number_of_a_section_does_not_stand_in_for_a_period(reading, heading):
    checker = reading(lambda premise, claim: True)
    judgement = checker.check("Die Frist für eine Kündigung ist drei Wochen.", [f"{heading}\n{LEASE}"])
    assert judgement.reason == "The source says drei Monate, not drei Wochen."


def test_a_german_count_of_times_is_a_figure(reading):
    source = "§ 3 Leistung\nDie Wartung der Anlage erfolgt viermal im Jahr und ist im Preis enthalten."
    checker = reading(lambda premise, claim: "viermal" in premise and "three" not in claim)
    assert checker.check("It is serviced four times a year.", [source]).verdict == "supported"
    assert checker.check("It is serviced three times a year.", [source]).verdict == "contradicted"
