"""The rows about a large sheet of figures."""

import random
import time
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median

from benchmarks.speed.bench import REPORTS, Bench, Line, duration, within
from benchmarks.speed.processes import seconds

SHEETS = "Sheets"
REGIONS = ("North", "South", "East", "West", "Central")
PRODUCTS = ("Kettle", "Toaster", "Blender", "Lamp", "Fan", "Heater", "Radio", "Clock")
FIRST_ORDER = 100_000
COMPUTED = (
    "What is the total amount by region?",
    "What is the average quantity for each product?",
    "How many orders are there in the West region?",
    "Which product has the highest total amount?",
    "What is the total amount by month?",
    "What is the total amount for Lamp in 2025?",
    "What is the highest unit price?",
)


def orders(rows: int) -> list[list[object]]:
    chance = random.Random(0)
    table: list[list[object]] = [
        ["Order", "Date", "Region", "Product", "Customer", "Quantity", "Unit price", "Amount"]
    ]
    for order in range(FIRST_ORDER, FIRST_ORDER + rows):
        day = date(2024, 1, 1) + timedelta(chance.randrange(730))
        labels = chance.choice(REGIONS), chance.choice(PRODUCTS), f"C{chance.randrange(2000):04}"
        quantity, price = chance.randint(1, 40), chance.randint(500, 9000) / 100
        table.append([order, day, *labels, quantity, f"{price:.2f}", f"{quantity * price:.2f}"])
    return table


def sheet(bench: Bench) -> Iterator[Line]:
    server, table = bench.server, orders(bench.options.sheet_rows)
    name = f"a {len(table) - 1:,}-row sheet"
    started = time.perf_counter()
    ids = server.upload({"orders.csv": "\n".join(",".join(map(str, row)) for row in table).encode()}, SHEETS)
    server.wait_for("searchable", ids, SHEETS)
    searchable = time.perf_counter() - started
    server.wait_for("ready", ids, SHEETS)
    ready = time.perf_counter() - started
    yield Line(f"Upload of {name} until ready", duration(ready), f"searchable: {duration(searchable)}")

    def ask(question: str, route: str | None = None, holds: object = "") -> None:
        answer = server.ask(question, SHEETS)
        if answer["outcome"] != "answered" or route not in (None, answer["route"]):
            raise RuntimeError(f"“{question}” was not answered as it should be.")
        if str(holds) not in answer["answer"]:
            raise RuntimeError(f"The answer to “{question}” lacks {holds}.")

    yield Line(f"The first question on {name}", duration(seconds(ask, "What is the total amount?", "table")))
    searches, computed, looked_up = [], [], []
    for question, own, row in zip(
        bench.questions, COMPUTED, random.Random(1).sample(table[1:], 7), strict=False
    ):
        searches.append(seconds(server.search, bench.unasked(question), REPORTS))
        computed.append(seconds(ask, own, "table"))
        looked_up.append(seconds(ask, f"Who is the customer of order {row[0]}?", holds=row[4]))
    search = median(searches)
    yield within(
        "A later question on it that computes", median(computed), "a search with reranking", search, 2
    )
    yield within(
        "A later question on one of its rows", median(looked_up), "a search with reranking", search, 2
    )
    server.call("DELETE", f"/rag/documents/{ids.pop()}")
