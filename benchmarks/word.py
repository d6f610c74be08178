"""How long a stored conversation takes to become a Word file.

python -m benchmarks.word [TURNS]
"""

import sys
import tempfile
import time
from pathlib import Path

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Answer, Evidence, Question, Sentence, Source, Table

PASSAGE = "The tenant pays the fee of berth {} on the first day of each month, without any deduction."


def answer_of(turn: int) -> Answer:
    """Eight cited sentences, two of them doubted, and a table. Every tenth has a chart."""
    text, sentences, sources = "", [], []
    for n in range(1, 9):
        quote = PASSAGE.format(8 * turn + n)
        where = {"document_id": "lease", "document": "lease.pdf", "pages": [n], "section": "", "version": ""}
        sources.append(Source(n=n, id=str(n), text=quote * 8, start=0, end=8 * len(quote), **where))
        said = f"The fee of **berth {8 * turn + n}** is due monthly. [{n}]"
        evidence = [Evidence(n=n, start=0, end=len(quote), text=quote)]
        span = {"start": len(text) + 2, "end": len(text) + 2 + len(said)}
        verdict = "supported" if n % 4 else "unsupported"
        sentences.append(Sentence(text=said, citations=[n], verdict=verdict, evidence=evidence, **span))
        text += f"- {said}\n"
    rows = [[f"Berth {letter}", str(turn + n)] for n, letter in enumerate("ABCDE")]
    text += "\n| Berth | Fee |\n| - | - |\n" + "".join(f"| {name} | {fee} |\n" for name, fee in rows)
    table = None if turn % 10 else Table(columns=["Berth", "Fee"], rows=rows)
    return Answer(
        answer=text, outcome="answered", provider="", sentences=sentences, sources=sources, table=table
    )


def main(turns: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Services(Settings(data_dir=Path(folder))) as services:
        conversation = None
        for turn in range(turns):
            question = Question(question=f"When is fee {turn} due?", conversation_id=conversation)
            exchange = services.conversations.exchange(LOCAL_USER, question, None)
            exchange.save(answer_of(turn))
            services.conversations.release(exchange)
            conversation = exchange.conversation_id
        began, spent = time.monotonic(), time.process_time()
        file = services.word(LOCAL_USER).conversation(conversation or "")
        seconds, processor = time.monotonic() - began, time.process_time() - spent
        print(f"{turns} turns: {seconds:.1f} s ({processor:.1f} s of processor time), {len(file) // 1024} KB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
