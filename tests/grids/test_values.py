from datetime import date
from decimal import Decimal

import pytest

from rag.errors import InvalidInput
from rag.grids.values import Amount, Day, normalised, sort_key, typed, values_in, with_terms
from rag.types import Column


def column(type):
    return Column(name="A", question="A?", type=type, choices=["Mutual", "One-way"] * (type == "choice"))


GIVEN = {
    "yes_no": {"Yes.": "yes", " N ": "no", "TRUE": "yes", "No, but see 4.2": "no"},
    "choice": {"mutual": "Mutual", "“one way”": "One-way"},
    "text": {" =007 ": "=007"},
    "date": {
        "31 March 2027": "2027-03-31",
        "March 2027": "2027-03",
        "3/2027": "2027-03",
        "2027": "2027",
        "31/03/2027": "2027-03-31",
        "3/31/27": "2027-03-31",
        "03.04.2027": "2027-04-03",
        "5-Jun-99": "1999-06-05",
        "2027-03-31T00:00:00Z": "2027-03-31",
        "5 апреля 2027 года": "2027-04-05",
    },
    "number": {
        "thirty (30) days": "30 days",
        "a 30-day period": "30 days",
        "One (1) Year": "1 year",
        "ten business days": "10 business days",
        "2.5 million shares": "2,500,000 shares",
        "120 employees": "120 employees",
        "1,5": "1.5",
        "0": "0",
        "one": "1",
        "-3.20": "-3.20",
        "(1,204)": "-1204",
        "12.5 per cent": "12.5%",
        "1 1/2% per month": "1.5% per month",
        "8% p.a.": "8% per year",
        "an annual rate of 8%": "8% per year",
        "4% per annum over the Bank of England base rate": "4% per year above the Bank of England base rate",
        "4% above base rate": "4% above base rate",
        "SOFR plus 2%": "2% above SOFR",
        "30 Tage": "30 days",
        "5 years (60 months)": "5 years",
        "3.5x": "3.5 x",
        "5 MW": "5 MW",
        "5m": "5 m",
        "1.2M": "1,200,000",
    },
    "money": {
        "USD 2.5 million": "USD 2,500,000",
        "$1.1bn": "$1,100,000,000",
        "$5 M": "$5,000,000",
        "1.234,50 €": "EUR 1,234.50",
        "1 234,50 zł": "PLN 1,234.50",
        "CHF 1'234.50": "CHF 1,234.50",
        "₹12,34,567": "INR 1,234,567",
        "Rs. 5 crore": "Rs 50,000,000",
        "HK$300": "HKD 300",
        "$300 CAD": "CAD 300",
        "300 SEK": "SEK 300",
        "500 yuan": "CNY 500",
        "2,5 Mio. EUR": "EUR 2,500,000",
        "$(1,204)": "-$1,204",
        "($1,204)": "-$1,204",
        "-£20": "-GBP 20",
        "50 cents": "$0.50",
        "$0.0125": "$0.0125",
        "$1,204 (in millions)": "$1,204,000,000",
        "$99/month": "$99 per month",
        "$99 monthly": "$99 per month",
        "5000": "5000",
        "sek 300": "SEK 300",
        "$10 per additional user": "$10 per additional user",
    },
}


@pytest.mark.parametrize("type", GIVEN)
def test_what_is_typed_gets_its_columns_form_and_keeps_it(type):
    assert {text: normalised(column(type), text) for text in GIVEN[type]} == GIVEN[type]
    stored = list(GIVEN[type].values())
    assert [normalised(column(type), value) for value in stored] == stored
    if type in ("date", "number", "money"):
        assert [value for value in stored if isinstance(typed(column(type), value), str)] == []


@pytest.mark.parametrize(
    ("type", "text", "cause"),
    [
        ("yes_no", "no idea", "neither yes nor no"),
        ("choice", "both", "Mutual, One-way"),
        ("text", " \n", "empty"),
        ("text", "x" * 2001, "at most 2,000"),
        ("date", "03/04/2027", "may be 2027-03-04 or 2027-04-03"),
        ("date", "31 February 2027", "not a date"),
        ("date", "2027-13", "not a date"),
        ("date", "31 March", "with a year"),
        ("date", "1 May 2020 to 1 May 2021", "more than one"),
        ("number", "30 to 60 days", "more than one"),
        ("number", "thirty (60) days", "differ"),
        ("number", "1.2.3", "not a number"),
        ("money", "30 days", "not a sum"),
        ("number", "two-thirds", "not one plain number"),
        ("number", "1e6", "not one plain number"),
        ("money", "$5-10 million", "more than one"),
        ("money", "EUR 1.234", "may be 1234 or 1.234"),
        ("money", "XOF 5000", "not a sum"),
        ("money", "unlimited", "not a sum"),
        ("money", "$12345678901234567891", "rounded"),
    ],
)
def test_what_is_not_of_the_type_is_refused_with_its_cause(type, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        normalised(column(type), text)


@pytest.mark.parametrize(
    ("type", "text", "expected"),
    [
        ("date", "made this 5th  day of\nJune, 1999 by", {"5th  day of\nJune, 1999": "1999-06-05"}),
        ("date", "the twenty-first day of May, 2004", {"twenty-first day of May, 2004": "2004-05-21"}),
        ("date", "this ___ day of June, 1999, under the Act of 1933", {"June, 1999": "1999-06"}),
        ("number", "8.2 Term. Under Section 4, on thirty  (30)\ndays", {"thirty  (30)\ndays": "30 days"}),
        ("number", "(1) a fee of five percent (5%) from May 1, 2020", {"five percent (5%)": "5%"}),
        ("number", "In 2019 one of them had 1,204 staff", {"1,204": "1204"}),
        ("money", "The total of this invoice is 1.234,50 € with 19% tax.", {"1.234,50 €": "EUR 1,234.50"}),
        ("money", "Net loss | (1,204) | 310", {"(1,204)": "-1204", "310": "310"}),
        ("money", "Revenue $ 1,204 $ 980", {"$ 1,204": "$1,204", "$ 980": "$980"}),
        (
            "money",
            "pay Five Thousand and 50/100 Dollars ($5,000.50) per month within 30 days",
            {"Five Thousand and 50/100 Dollars ($5,000.50) per month": "$5,000.50 per month"},
        ),
        (
            "money",
            "one million U.S. dollars (US$1,000,000).",
            {"one million U.S. dollars (US$1,000,000)": "USD 1,000,000"},
        ),
        ("money", "5.01. You, of 2550 Garcia Ave., CA 94043, shall", {}),
        ("money", "its share (US$15,000) of the capital", {"US$15,000": "USD 15,000"}),
        ("money", "Net loss ($1,204) $980", {"($1,204)": "-$1,204", "$980": "$980"}),
        (
            "money",
            "(in millions) Sales $ 5,363 Per share $ 9.09",
            {"$ 5,363": "$5,363,000,000", "$ 9.09": "$9.09"},
        ),
        ("number", "3M keeps ninety- five percent ( 95% ) -7-", {"ninety- five percent ( 95% )": "95%"}),
        ("money", "as Section 12.10 says, within 30 days", {}),
    ],
)
def test_values_are_found_with_their_places(type, text, expected):
    found = values_in(column(type), text)
    assert {text[each.start : each.end]: each.value for each in found} == expected
    assert not any(each.doubt for each in found)


def test_what_can_be_read_in_two_ways_is_flagged():
    [day] = values_in(column("date"), "Due on 03/04/2027.")
    assert (day.value, day.doubt) == ("2027", "03/04/2027 may be 2027-03-04 or 2027-04-03.")
    assert "differ" in values_in(column("money"), "a fee of Ten Dollars ($100)")[0].doubt
    assert all(each.doubt for each in values_in(column("number"), "in 8-10 weeks"))
    assert "$5-10 million" in values_in(column("money"), "at $5-10 million")[0].doubt
    assert "negative" in values_in(column("money"), "a net result ($1,204)")[0].doubt


def test_a_headings_scale_reaches_sums_only():
    found = values_in(column("number"), "$1,204, up 5%, or $2.10 per share", scale=1e6)
    assert [each.value for each in found] == ["$1,204,000,000", "5%", "$2.10 per share"]


@pytest.mark.parametrize(
    ("value", "quote", "added"),
    [
        ("8%", "Overdue sums bear interest at 8% per annum.", " per year"),
        ("1.5%", "Interest accrues at 1.5% monthly, after 30 days.", " per month"),
        ("4% a year", "Interest is 4% a year above base rate.", " above base rate"),
        ("5%", "A fee of 5% is due, and then 5% a month.", ""),
        ("12", "It is paid in 12 monthly instalments.", ""),
    ],
)
def test_a_text_keeps_the_period_of_its_rate(value, quote, added):
    assert with_terms(value, quote) == value + added


def test_stored_values_are_typed_and_sorted():
    assert typed(column("date"), "2027-03") == Day(date(2027, 3, 1), 2)
    assert typed(column("money"), "-EUR 1,234.50 per year") == Amount(Decimal("-1234.50"), "EUR", "year")
    assert typed(column("number"), "4% per year above prime") == Amount(4, "%", "year", "above prime")
    assert sort_key(column("number"), "8% per year")[1] != sort_key(column("number"), "1% per month")[1]
    assert typed(column("text"), "007") == "007"
    terms = ["2 weeks", "30 days", "6 months", "1 year", "400 days", "perpetual"]
    assert sorted(set(terms), key=lambda value: sort_key(column("number"), value)) == terms
