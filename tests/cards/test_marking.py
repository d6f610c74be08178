import pytest

from rag.tools.cards.marking import is_right
from rag.types import Card

ENGLISH, GERMAN = "The answer that we want is _____ in all.", "Die Pauschale für das Jahr beträgt _____."


@pytest.mark.parametrize(
    ("front", "back", "right", "wrong"),
    [
        (
            ENGLISH,
            "Price ceiling",
            "price ceiling|the Price Ceiling.|price cieling|price-ceilings",
            "price|price floor|not a price ceiling|",
        ),
        (
            ENGLISH,
            "elastic",
            "Elastic|elastc|elasyic",
            "inelastic|non-elastic|isn't elastic|plastic|elastic or inelastic",
        ),
        (ENGLISH, "mitosis", "mitossis", "meiosis"),
        (ENGLISH, "hypertonic", "hypertonc", "hypotonic"),
        (ENGLISH, "alkane", "alkanes", "alkene"),
        (ENGLISH, "Fumarole", "fumerole", "femurale"),
        (ENGLISH, "nitrates", "nitrate", "nitrites"),
        (ENGLISH, "microscopic", "microscapic", "macroscopic"),
        (ENGLISH, "employer", "emplyer", "employee"),
        (ENGLISH, "typical", "tpyical", "atypical"),
        (ENGLISH, "mitochondria", "mitochondrea", "microchondria"),
        (ENGLISH, "Henry VIII", "henry viii", "Henry VII"),
        (ENGLISH, "vitamin A", "Vitamin a", "vitamin|vitamin C"),
        (ENGLISH, "C++", "c++", "C|C#"),
        (ENGLISH, "not liable", "Not liable", "liable"),
        (ENGLISH, "Adenosine triphosphate (ATP)", "atp|adenosine triphosphate", "ADP|adenosine diphosphate"),
        (ENGLISH, "1838", "1838|in 1838|1,838", "1839|1383|183|not 1838|1838 or 1839|before 1838"),
        (ENGLISH, "0.3", ".3|0.30", "3|0.33|-0.3|0.3%"),
        (
            ENGLISH,
            "$1.2 billion",
            "1.2bn|$1,200 million|1.2 billion dollars",
            "1.2|$1.2 million|€1.2 billion|$1 billion",
        ),
        (
            ENGLISH,
            "thirty (30) days",
            "30 days|thirty|30",
            "30 weeks|31 days|more than 30 days|30 working days",
        ),
        (ENGLISH, "5.3%", "5.3 per cent|5.3", "5%|53%"),
        (
            ENGLISH,
            "January 27, 1967",
            "27 January 1967|1967-01-27|27 jan 1967",
            "January 1967|28 January 1967|1967",
        ),
        ("A body cell has _____ chromosomes.", "46", "forty-six|46 chromosomes", "64|46 pairs"),
        ("How many moons has Mars?", "Two moons", "2|two", "three moons|no moons"),
        (GERMAN, "5.640,00 Euro", "5640|5.640 €|5640,00 euro", "5,64 Euro|564000|nicht 5640"),
        (GERMAN, "fünf Stunden", "5 Stunden|5", "5 Tage|vier Stunden"),
        ("光合作用发生在_____中。", "叶绿体", "叶绿体", "线粒体|不是叶绿体"),
    ],
)
def test_spelling_is_forgiven_and_meaning_is_not(front, back, right, wrong):
    card = Card(kind="gap", front=front, back=back)
    assert [each for each in right.split("|") if not is_right(card, each)] == []
    assert [each for each in wrong.split("|") if is_right(card, each)] == []


def test_a_wrong_option_is_no_typo():
    card = Card(kind="question", front="Who?", back="Johnson", options=["Jonson", "Johnson", "Swift"])
    assert [is_right(card, each) for each in ("Johnson", "Jonson", "jonson", "johnsn")] == [1, 0, 0, 1]
