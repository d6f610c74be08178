"""How often the provider `quotes` answers rightly, and how often it declines what has no answer.

    python -m benchmarks.quotes DATA_DIR SETS [NAME...] [--fit] [--limit N]

SETS is the folder with squad2, cuad, cuad-grid and the xquad sets, which are indexed into DATA_DIR once.
It measures the held-out half of each. `--fit` prints the weights that the other half gives.
"""

import argparse
import asyncio
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from benchmarks.quotes.fitting import Example, example, fit
from benchmarks.quotes.sets import ENGLISH, FOREIGN, Item, items
from rag.services import Services
from rag.settings import Settings
from rag.tools.quotes.candidates import candidates
from rag.tools.quotes.parts import asks_for_a_span
from rag.tools.quotes.prose import is_across, is_in_english, scorer_for
from rag.tools.search import find
from rag.types import LOCAL_USER, Answer, Question, Source


def print_weights(services: Services, sets: dict[str, list[Item]]) -> None:
    examples: dict[str, list[Example]] = defaultdict(list)
    for name, some in sets.items():
        for item in some:
            found = find(services.tools.context(LOCAL_USER, item.collection, item.scope), item.question)
            sources = [Source(**dict(each), n=n) for n, each in enumerate(found.passages, start=1)]
            readers = {"ACROSS" if is_across(item.question, found) else "FOREIGN": None}
            if is_in_english(found):
                kind = "SPAN" if asks_for_a_span(item.question) else "SENTENCE"
                readers = {kind: services.encoders.reader(), "UNREAD": None}
            for kind, reader in readers.items():
                if weighed := candidates(item.question, sources, scorer_for(found), reader, found.strength):
                    examples[kind].append(example(name, item, weighed))
    for kind, found in examples.items():
        print(f"{kind} = {fit(kind, found)}")


async def measure(services: Services, name: str, some: list[Item]) -> None:
    answers: list[Answer] = []
    for item in some:
        question = Question(
            question=item.question, collection=item.collection, documents=item.scope, provider="quotes"
        )
        answers.append([event async for event in services.chat.stream(LOCAL_USER, question)][-1])
    known = [(item, answer) for item, answer in zip(some, answers, strict=True) if item.is_answerable]
    unknown = [answer for item, answer in zip(some, answers, strict=True) if not item.is_answerable]
    shares = [
        [answer.outcome == "answered" for _, answer in known],
        [item.is_stated_in(answer.answer) for item, answer in known],
        [item.is_given_by(answer.value or "") for item, answer in known],
        [answer.outcome == "not_found" for answer in unknown],
    ]
    ratio = median(x.timings["total"] for x in answers) / median(
        x.timings.get("retrieval", 0) for x in answers
    )
    figures = " | ".join(f"{fmean(share or [0]):.2f}" for share in shares)
    print(f"| {name} | {len(known)} | {len(unknown)} | {figures} | {ratio:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", type=Path)
    parser.add_argument("names", nargs="*", default=[*ENGLISH, *FOREIGN])
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--limit", type=int, help="a seeded sample of each set")
    arguments = parser.parse_args()
    with Services(Settings.from_env(data_dir=arguments.data)) as services:
        services.encoders.reader()
        sets = {}
        for name in arguments.names:
            half = [
                each for each in items(services, arguments.sets, name) if each.is_held_out != arguments.fit
            ]
            sets[name] = random.Random(0).sample(half, min(arguments.limit or len(half), len(half)))
        if arguments.fit:
            print_weights(services, sets)
            return
        print("| Set | Answerable | Not | Answered | Holds the answer | Value right | Declined | Searches |")
        print("| --- " * 8 + "|")
        for name, some in sets.items():
            asyncio.run(measure(services, name, some))


if __name__ == "__main__":
    main()
