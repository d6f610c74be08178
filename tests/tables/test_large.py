"""A large sheet's rows are loaded only for a question about it, which is told what it waits for."""

from rag.events import Status
from rag.library.documents import Library
from rag.tools.tables import cache
from rag.tools.tables.query import LOADING
from tests.support.asking import ask, events_of

ROWS = "".join(f"{'Zora' if n >= 38 else ['Ann', 'Bo'][n % 2]},{n + 100}\n" for n in range(40))


async def test_only_a_question_about_a_large_sheet_loads_it(services, add, monkeypatch):
    def noting(library, user, document_id):
        opened.append(document_id)
        return reading(library, user, document_id)

    for module in ("rag.reading.tables.model", "rag.library.ingestion.queue"):
        monkeypatch.setattr(f"{module}.SAMPLE_ROWS", 10)
    monkeypatch.setattr("rag.library.ingestion.queue.SAMPLE", 0)
    monkeypatch.setattr("rag.tools.arithmetic.sources.LARGEST_OUTLINED", 0)
    monkeypatch.setattr(cache, "LARGE_SHEET", 0)
    monkeypatch.setattr(cache, "MOST_CELLS", 20)
    sales = add("sales.csv", "Seller,Amount\n" + ROWS)
    add("lease.txt", "The monthly rent is 900 euros. Invoice INV-204 for the roof comes to 75 euros.")
    opened, reading = [], Library.reading
    monkeypatch.setattr(Library, "reading", noting)
    assert "900 euros" in (await ask(services, "How much rent do we pay?")).answer
    assert "75 euros" in (await ask(services, "How much is invoice INV-204?")).answer
    assert sales.id not in opened

    *events, answer = await events_of(services, "What is the total amount for Zora?")  # beyond the first rows
    assert (answer.route, answer.value) == ("table", "277")
    assert LOADING.format("sales.csv") in [each.message for each in events if isinstance(each, Status)]

    add("terms.md", "| Item | Fee |\n| --- | --- |\n| Keys | 5 |\n| Locks | 7 |\n")
    assert (await ask(services, "What is the total fee?")).value == "12"
    *events, answer = await events_of(services, "What is the total amount?")
    assert answer.coverage == "Computed over 40 rows of sales.csv." and opened.count(sales.id) == 1
    assert not any("Loading" in each.message for each in events if isinstance(each, Status))
