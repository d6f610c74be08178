import pytest

from rag.grids.locating import Shown
from rag.types import Passage

HEADER = "Line | 2026 | 2025\n"
TEXTS = [
    "4. Transfer\nThe Tenant’s rights may not be trans-\nferred  without the “Landlord’s” con\u00adsent. "
    "The ﬁxed fee is $1.5 million. The Landlord keeps the roof and the outer walls\nAcme Lease, final\n7",
    "in good repair at its own cost, whatever the cause of the damage may be. 租金每月支付一次。",
    f"{HEADER}Sales | 1,204 | 980",
    f"{HEADER}Costs | 700 | 650",
]


@pytest.fixture(scope="module")
def shown():
    passages, start = [], 0
    for at, text in enumerate(TEXTS):
        end = start + len(text) - len(HEADER) * (at == 3)
        known = {"document_id": "d", "document": "lease.pdf", "section": "", "version": "v"}
        passages.append(Passage(id=str(at), pages=[at + 1], text=text, start=start, end=end, **known))
        start = end + 1
    return Shown(passages)


@pytest.mark.parametrize(
    ("quote", "sources", "ending"),
    [
        ("the tenant's rights may not be transferred without the \"Landlord's\" consent", "0", "sent."),
        ("The fixed fee is $1.5 million", "0", "$1.5 million."),
        ("The Tenant's rights may ... without the […] consent.", "0", "sent."),
        ("and the outer walls in good repair at its own cost, whatever the cause", "10", "the cause"),
        ("The Landlord keeps the roof and the outer walls in good repair", "01", "final\n7"),
        ("租金每月支付", "1", "支付"),
        ("Line | 2025\nCosts | 650", "3", "Costs | 700 | 650"),
    ],
)
def test_a_quote_is_found_whatever_its_marks_and_breaks(shown, quote, sources, ending):
    found = shown.locate(quote)
    assert "".join(each.id for each in found.sources) == sources
    assert found.sources[0].text[found.quote.start : found.quote.end] == found.quote.text
    assert found.quote.text.endswith(ending)


@pytest.mark.parametrize(
    "quote",
    [
        "The Tenant's rights may be transferred",
        "The Tenant's rights shall not be transferred",
        "The fixed fee is $15 million",
        "The fixed fee is $1",
        "ant's rights may not",
        "The fixed fee ... The Tenant's rights",
        "Costs | 1,204",
        "Sales | 700",
        "...",
    ],
)
def test_other_words_are_not_found(shown, quote):
    assert shown.locate(quote) is None


def test_what_an_ellipsis_hides_is_shown(shown):
    assert "may not be" in shown.locate("The Tenant's rights may ... be transferred").quote.text
