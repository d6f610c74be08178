import pytest

from rag.grounding.mentions import mentions, stated_scale


def fits(claimed, source, table_scale=1.0):
    (mine,), (theirs,) = mentions(claimed), mentions(source, table_scale)
    return mine.fits(theirs)


@pytest.mark.parametrize(
    ("claimed", "source"),
    [
        ("1.2 billion", "1,200 million"),
        ("$1.2bn", "USD 1,234 million"),
        ("two hundred and fifty", "250"),
        ("twenty-five percent", "25%"),
        ("half a million", "500,000"),
        ("30 days", "thirty (30) days"),
        ("a 30-day", "30 calendar days"),
        ("2 years", "24 months"),
        ("5m", "500 cm"),
        ("$5m", "5 million dollars"),
        ("about 2,400", "2,430"),
        ("more than 2,000", "2,400"),
        ("third", "3rd"),
        ("3 pm", "15:00"),
        ("Sept. 5, 2024", "the 5th day of September, 2024"),
        ("5 March 2024", "03/05/2024"),
        ("2024", "5 March 2024"),
        ("US", "United States"),
    ],
)
def test_the_same_in_another_form(claimed, source):
    assert fits(claimed, source)


@pytest.mark.parametrize(
    ("claimed", "source"),
    [
        ("1.3 billion", "1,200 million"),
        ("2 million", "2.4 million"),
        ("2,400", "2,430"),
        ("about 2,400", "about 2,430"),
        ("more than 2,000", "1,900"),
        ("more than 2,000", "24,000"),
        ("at least 30 days", "no more than 30 days"),
        ("around 2020", "2021"),
        ("£40", "$40"),
        ("5 mg", "5 g"),
        ("2%", "2 percentage points"),
        ("20°C", "20°F"),
        ("4.1.2", "4.1.3"),
        ("3 pm", "3 am"),
        ("5 March 2024", "5 March 2023"),
        ("5 March 2024", "March 2024"),
        ("Port Birch", "Port Alder"),
    ],
)
def test_not_the_same(claimed, source):
    assert not fits(claimed, source)


@pytest.mark.parametrize("heading", ["(in millions, except per share)", "Sales, $m", "(Millions)"])
def test_a_table_states_its_scale(heading):
    assert fits("$1.2 billion", "1,200", stated_scale(heading))
    assert not fits("$1.2 million", "1,200", stated_scale(heading))
