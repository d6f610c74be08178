"""An answer that rests on only some of a large collection says so."""

import asyncio

from rag.tools.focus import contracts
from rag.tools.quotes.units import mail
from rag.tools.tables import query
from rag.types import LOCAL_USER
from tests.support.asking import ask


def test_each_limit_is_said_when_it_is_met(services, add, monkeypatch):
    add("sales.csv", "Region,Revenue\nNorth,10\nSouth,20\n")
    add("crew.csv", "Name,Age\nAda,30\nBo,40\n")
    for day, subject, text in (3, "Budget", "It is ready."), (9, "Lunch", "The budget has been cut."):
        head = f"From: ada@example.org\nTo: bo@example.org\nDate: {day} Mar 2025 10:00 +0000\n"
        add(f"{day}.eml", f"{head}Subject: {subject}\n\n{text}\n")
    for name, about in ("a.txt", {"kind": "contract"}), ("b.txt", {"title": "Harbour berth"}):
        added = add(name, f"The parties agree that the tenant of {name} shall pay the rent every month.")
        services.library.correct(LOCAL_USER, added.id, about)
    questions = {
        "What is the total revenue?": "Of 2 spreadsheets, only those",
        "What does the latest mail say about the budget?": "the subjects of 2 mails",
        "Summarise the contracts": "of unknown kind, unopened",
    }

    def said():
        answers = (asyncio.run(ask(services, each, provider="quotes")) for each in questions)
        return [x in (answer.notice or "") for answer, x in zip(answers, questions.values(), strict=True)]

    assert said() == [False] * 3
    monkeypatch.setattr(query, "MOST_RANKED", 1)
    monkeypatch.setattr(mail, "MOST_SEARCHED", 1)
    monkeypatch.setattr(contracts, "MOST_OPENED", 0)
    assert said() == [True] * 3
