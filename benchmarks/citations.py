"""How many of a model's sentences have a right citation, before and after repair, and what checking costs.

    LLM_PROVIDER=ollama OLLAMA_MODEL=NAME TOP_K_CHUNKS=3 python benchmarks/citations.py SET FOLDER

SET is a folder with `docs/` and `questions.jsonl`. FOLDER keeps the index, and the model's raw answers with
their timings; those already there are not asked for again. A citation is right if the set's labelled evidence
lies in its passage, so the checker is not its own judge.
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from pydantic import BaseModel

from rag import Footnote, events
from rag.grounding.checker import Checker
from rag.grounding.citations import Grounder
from rag.grounding.statements import split_answer
from rag.models.encoders.loader import Encoders
from rag.settings import Settings
from rag.types import Source

QUESTIONS, SEED = 30, 0
SHARED_CHARACTERS = 60  # between a passage and the labelled paragraph, which may have been cut in two


class RawAnswer(BaseModel):
    id: str
    text: str
    sources: list[Source]  # empty if the question was declined without the model
    writing_seconds: float  # from the first token to the last, so without reading the prompt
    checking_seconds: float = 0  # taken straight after, so on a machine that is as busy


def sample(folder: Path) -> list[dict[str, Any]]:
    items = map(json.loads, filter(None, (folder / "questions.jsonl").read_text("utf-8").split("\n")))
    return random.Random(SEED).sample([item for item in items if item["answerable"]], QUESTIONS)


def ask(footnote: Footnote, item: dict[str, Any]) -> RawAnswer:
    text, sources, times = "", [], []
    for event in footnote.stream(item["question"]):
        if isinstance(event, events.Sources):
            sources = event.sources
        elif isinstance(event, events.StepTaken):
            text, times = "", []
        elif isinstance(event, events.Token):
            text += event.text
            times.append(time.perf_counter())
        elif isinstance(event, events.Error):
            raise SystemExit(event.error.message)
    seconds = times[-1] - times[0] if times else 0
    return RawAnswer(id=item["id"], text=text, sources=sources, writing_seconds=seconds)


def raw_answers(
    folder: Path, items: Sequence[dict[str, Any]], work: Path, checker: Checker
) -> dict[str, RawAnswer]:
    kept = work / "answers.jsonl"
    lines = kept.read_text("utf-8").split("\n") if kept.exists() else []
    answers = {raw.id: raw for raw in map(RawAnswer.model_validate_json, filter(None, lines))}
    if missing := [item for item in items if item["id"] not in answers]:
        with Footnote(Settings.from_env(data_dir=work / "data")) as footnote:
            footnote.ingest(folder / "docs")
            for item in missing:
                raw = answers[item["id"]] = ask(footnote, item)
                start = time.perf_counter()
                Grounder(checker, raw.sources, item["question"]).ground(raw.text)
                raw.checking_seconds = time.perf_counter() - start
                with kept.open("a", encoding="utf-8") as file:
                    file.write(raw.model_dump_json() + "\n")
    return answers


def holds_evidence(source: Source, item: dict[str, Any]) -> bool:
    """It overlaps the labelled paragraph, and holds a labelled answer."""
    text = " ".join(source.text.split())
    paragraphs = (" ".join(label["text"].split()) for label in item["evidence"])
    return any(answer in text for answer in item["answers"]) and any(
        paragraph[start : start + SHARED_CHARACTERS] in text
        for paragraph in paragraphs
        for start in range(max(len(paragraph) - SHARED_CHARACTERS, 1))
    )


def kind(cited: Sequence[int], right: set[int]) -> str:
    return "none" if not cited else "right" if right.intersection(cited) else "other"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", type=int, default=QUESTIONS, help="only the first so many of the 30")
    arguments = parser.parse_args()
    items = sample(arguments.set)[: arguments.questions]
    encoders = Encoders(Settings.from_env())
    encoders.checker()
    checker = Checker(encoders)
    answers = raw_answers(arguments.set, items, arguments.folder, checker)
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    checking, writing, retrieved = [], [], 0
    for item in items:
        raw = answers[item["id"]]
        right = {source.n for source in raw.sources if holds_evidence(source, item)}
        retrieved += bool(right)
        grounder = Grounder(checker, raw.sources, item["question"])
        statements = split_answer(raw.text)[1] if raw.sources else []
        for statement in statements:
            sentence = grounder.sentence(statement)
            checking.append(raw.checking_seconds / len(statements))
            writing.append(raw.writing_seconds / len(statements))
            before[kind(statement.marked, right)] += 1
            after[kind(sentence.citations, right)] += 1
    total = len(checking)
    print(f"{len(items)} questions, {retrieved} with the evidence in the prompt, {total} sentences\n")
    print("| Sentences | Right citation | Only other passages | No citation |\n| --- | --- | --- | --- |")
    for name, counts in (("As the model wrote them", before), ("After repair", after)):
        cells = (f"{counts[key]} ({counts[key] / total:.0%})" for key in ("right", "other", "none"))
        print(f"| {name} | {' | '.join(cells)} |")
    print()
    for name, seconds in (("Checking", checking), ("Writing", writing)):
        print(f"{name} a sentence: median {median(seconds):.2f} s, mean {fmean(seconds):.2f} s")


if __name__ == "__main__":
    main()
