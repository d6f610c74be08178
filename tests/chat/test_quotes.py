import pytest

from rag.tools.quotes import as_answer, choose_quotes, quotes_in
from tests.support.sources import sources_of


@pytest.fixture
def answer(encoders):
    reranker = encoders.reranker().score

    def answer(question, *texts, scorer=reranker):
        return as_answer(choose_quotes(question, sources_of(*texts), scorer), named=False).text

    return answer


def test_only_the_sentence_that_answers_is_quoted(answer):
    text = "Ladders\nLadders are inspected every six months by the site manager. The canteen opens at noon."
    assert answer("How often are ladders inspected?", text, "Parking is free.") == (
        "Ladders are inspected every six months by the site manager. [1]"
    )


def test_a_row_is_quoted_with_its_columns(answer):
    table = "(in millions) | 2023 | 2022\nNet sales | 18.4 | 16.9\nFuel costs | 2.1 | 2.7"
    assert answer("What were fuel costs?", table).startswith(
        "Fuel costs (in millions) — 2023: 2.1; 2022: 2.7 [1]"
    )


def test_a_quote_stays_text(answer):
    assert answer("What is the fee?", "The fee [2] is *five* <b>euros</b>.") == (
        r"The fee \[2\] is \*five\* \<b>euros\</b>. [1]"
    )


def test_other_languages_are_quoted_by_their_words(answer):
    text = "Die Kantine öffnet um zwölf Uhr. Die Leitern werden alle sechs Monate geprüft."
    assert answer("Wie oft wird eine Leiter geprüft?", text, scorer=None).startswith("Die Leitern werden")


def test_a_line_of_years_is_a_header_and_no_quote():
    (source,) = sources_of("| Staff | Spending\n(Millions) | 2031 | 2030\nNorth | 40 | 35")
    assert [quote.text for quote in quotes_in(source)] == [
        "North (Millions) — Staff 2031: 40; Spending 2030: 35"
    ]


def test_a_documents_name_picks_the_document_and_not_the_sentence(encoders):
    texts = (
        "Products made by Quill may be added to this Supply Agreement. The laws of Norway apply to it.",
        "This agreement is governed by the law of Peru.",
    )
    sources = sources_of(*texts)
    sources[0].document, sources[1].document = "QUILLINC_SUPPLY_AGREEMENT.pdf", "BIRCH_AGREEMENT.pdf"
    quotes = choose_quotes(
        "Which law governs the Quill supply agreement?", sources, encoders.reranker().score, most=1
    )
    assert [quote.text for quote in quotes] == ["The laws of Norway apply to it."]
