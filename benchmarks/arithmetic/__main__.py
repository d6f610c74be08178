"""How many questions get a computed answer without a language model, and how many of those the right one.

python -m benchmarks.arithmetic [--fit] [SET --data FOLDER [--half even|odd] [--show]]

--fit writes rag/figures/weights.npz from examples.txt. A set is a folder with `docs/` and
`questions.jsonl`, where `meta.number` is a computed answer. The halves are its even and odd lines, from 1.
"""

import argparse
import asyncio
import json
import math
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.retrieval import load
from rag.events import Done
from rag.figures.operations import WEIGHTS
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Question


def is_right(answer: Done, item: dict[str, Any]) -> bool:
    """A computed figure must be the result itself, to within rounding and whatever its sign."""
    text = re.sub(r"\[\d+\]|(?<=\d),(?=\d{3})", "", answer.answer)
    if (gold := item.get("meta", {}).get("number")) is None:
        return any(each.replace(",", "").lower() in text.replace(",", "").lower() for each in item["answers"])
    if answer.route == "calculate":
        text = " ".join(re.findall(r"\*\*(.+?)\*\*", text)[:1])
    slack = 0.051 if abs(gold) >= 1 else 0.0051
    figures = map(float, re.findall(r"\d+(?:\.\d+)?", text))
    return any(math.isclose(each, abs(gold), rel_tol=0.005, abs_tol=slack) for each in figures)


async def measure(services: Services, folder: Path, half: str | None, show: bool) -> None:
    collection = load(services, folder.name, sorted((folder / "docs").iterdir()))
    items = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").split("\n") if line]
    counts: dict[str, Counter[str]] = {}
    for item in items[half == "even" :: 2] if half else items:
        asked = Question(question=item["question"], collection=collection, documents=item.get("scope"))
        answer = [event async for event in services.chat.stream(LOCAL_USER, asked)][-1]
        assert isinstance(answer, Done), answer
        kind, is_taken = item.get("meta", {}).get("type", "all"), answer.route == "calculate"
        right = answer.outcome == "answered" and is_right(answer, item)
        tally = {"asked": 1, "right": right, "computed": is_taken, "computed right": is_taken and right}
        counts.setdefault(kind, Counter()).update({name: int(each) for name, each in tally.items()})
        is_computed = "number" in item.get("meta", {})
        if show and (is_taken != is_computed or (is_taken and not right)):
            print(
                right, answer.route, item["question"], item["answers"], repr(answer.answer[: 300 * is_taken])
            )
    for kind, tallies in counts.items():
        print(f"{kind}: {dict(tallies)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", nargs="?", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--data", type=Path, help="a data folder, to keep what is indexed")
    parser.add_argument("--half", choices=["even", "odd"])
    parser.add_argument("--show", action="store_true", help="a half whose misses were mended is not held out")
    arguments = parser.parse_args()
    if arguments.fit:
        from benchmarks.arithmetic.fitting import fit

        np.savez_compressed(WEIGHTS, allow_pickle=False, **fit())
    if arguments.set:
        with tempfile.TemporaryDirectory() as passing:
            settings = Settings(data_dir=arguments.data or Path(passing), llm_provider="quotes")
            with Services(settings) as services:
                asyncio.run(measure(services, arguments.set, arguments.half, arguments.show))


if __name__ == "__main__":
    main()
