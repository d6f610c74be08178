"""How often a model's prompt holds all the labelled evidence, and how large the prompts are.

    python -m benchmarks.evidence DATA_DIR SET... [--provider groq] [--misses]

A set is a folder with `docs/` and `questions.jsonl`, or with `cases.jsonl` and `libraries.json`. `SET:all`
ignores the questions' `scope`. The provider's own budget is used, but no request is sent to it.
"""

import argparse
import asyncio
import json
import unicodedata
from collections.abc import AsyncGenerator, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any
from unittest.mock import patch

from llama_index.core.utils import get_tokenizer

from benchmarks.retrieval import load
from rag import events
from rag.evaluation.metrics import is_found
from rag.evaluation.types import EvidenceLabel
from rag.models.providers.base import Finish, PromptMessage, Text
from rag.models.providers.listing import ModelLists
from rag.models.providers.model import ProviderModel
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Answer, Question, Source


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def cases(services: Services, name: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each with its collection."""
    folder = Path(name.removesuffix(":all"))
    listing = next(folder.glob("[cq]*s.jsonl"))
    for case in map(json.loads, filter(None, listing.read_text("utf-8").split("\n"))):
        paths = sorted((folder / "docs").iterdir())
        if "files" in case:
            library = json.loads((folder / "libraries.json").read_text("utf-8"))[case["files"].lstrip("@")]
            paths = [folder / each for each in library]
        if case.get("evidence") or case.get("evidence_has"):
            yield (
                case | ({"scope": None} if name.endswith(":all") else {}),
                load(services, folder.name, paths),
            )


def missing(case: dict[str, Any], given: Sequence[Source]) -> list[Any]:
    text = letters(" ".join(source.text for source in given))
    labels = [EvidenceLabel(**label) for label in case.get("evidence", [])]
    lost = [phrase for phrase in case.get("evidence_has", []) if letters(phrase) not in text]
    return [*lost, *((label.file, label.page) for label in labels if not is_found(label, given))]


async def measure(services: Services, name: str, provider: str, shows_misses: bool) -> str:
    sent: list[int] = []

    async def stream(_: object, messages: Sequence[PromptMessage], **__: Any) -> AsyncGenerator[Any, None]:
        sent.append(sum(len(get_tokenizer()(message.content)) for message in messages))
        yield Text("It is as the first source says [1].")
        yield Finish("complete")

    held, tokens, calls = [], [], []
    with patch.object(ProviderModel, "stream", stream), patch.object(ModelLists, "recent", return_value=[]):
        for case, collection in list(cases(services, name)):
            asked = Question(
                question="",
                collection=collection,
                documents=case.get("scope"),
                provider=provider,
                detail="sources",
            )
            for text in [*case.get("after", []), case["question"]]:
                sent.clear()
                stream_of = services.chat.stream(LOCAL_USER, asked.model_copy(update={"question": text}))
                told = [event async for event in stream_of]
                answer = told[-1]
                assert isinstance(answer, Answer), answer
                asked.conversation_id = answer.conversation_id
            given = [
                source for event in told if isinstance(event, events.Sources) for source in event.sources
            ]
            lost = missing(case, given)
            held.append(not lost)
            tokens.append(sum(sent))
            calls.append(len(sent))
            if lost and shows_misses:
                print(
                    case["question"][:150],
                    answer.route,
                    [x.name[:22] for x in answer.focus],
                    sent,
                    lost,
                    sep=" | ",
                )
    figures = (
        f"{len(held)} | {fmean(held):.3f} | {median(tokens):,.0f} | {max(tokens):,} | {fmean(calls):.2f}"
    )
    return f"| {Path(name).name} | {provider} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--provider", action="append", choices=["groq", "openai"])
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    print("| Set | Budget | Requests | Evidence given | Median tokens | Most | Calls |")
    print("| --- " * 7 + "|")
    settings = Settings.from_env(data_dir=arguments.data, groq_api_key="unused", openai_api_key="unused")
    with Services(settings) as services:
        for name in arguments.sets:
            for provider in arguments.provider or ["groq", "openai"]:
                print(asyncio.run(measure(services, name, provider, arguments.misses)), flush=True)


if __name__ == "__main__":
    main()
