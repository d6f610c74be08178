"""The calls and tokens that one summary takes on each provider's budget, with a scripted model.

    python -m benchmarks.summaries FILE [--provider groq] [--wait balanced]
    python -m benchmarks.summaries FOLDER --quotes

The model repeats a sentence from as many of its sources as it is asked for. Tokens are gpt-oss's, in and out.
`--quotes` counts, for each kind of document, the summaries without a model that have each point.
"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from rag import Footnote, events
from rag.models.providers.counting import counter
from rag.retrieval.glossary import load
from rag.settings import Settings
from tests.support.wire import WireServer

MODELS = {"groq": "openai/gpt-oss-120b", "ollama": "qwen3:4b-instruct", "openai": "gpt-5.4-mini"}
POINTS = {point["name"] for points in load("summaries.toml").values() for point in points}
FIGURES = {
    "a row of sales": r"^- (?:total |net ){0,2}(?:sales|revenue)[^\n]{0,200} — ",
    "a row of net income": r"^- net \W{0,2}(?:income|loss|earnings)[^\n]{0,200} — ",
}


def reply(request: dict[str, Any]) -> str:
    prompt = request["messages"][-1]["content"]
    texts = re.findall(r"<source>\n[^\n]*\n(.*?)\n</source>", prompt, re.DOTALL)
    wanted = min(len(texts), int(re.findall(r"at most (\d+) sentence", prompt)[-1]))
    places = [each * len(texts) // wanted for each in range(wanted)]
    said = [" ".join(re.findall(r"[^\W_]+", texts[at])[:25]) + f" [{at + 1}]." for at in places]
    return " ".join(each[0].upper() + each[1:] for each in said)


def points_found(footnote: Footnote, collection: str | None = None) -> None:
    """Whether a point has a quote, and not whether that is the best one."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for document in footnote.documents(collection):
        said = footnote.ask(
            "Summarise", provider="quotes", route="summary", documents=[document.id], collection=collection
        ).answer
        found = {name for name in POINTS if f"#### {name}\n" in said}
        found |= {name for name, row in FIGURES.items() if re.search(row, said, re.IGNORECASE | re.MULTILINE)}
        kinds[document.about.kind or "unknown"].update(["documents", *sorted(found)])
    for kind, counts in kinds.items():
        print(f"{kind}: " + ", ".join(f"{name} {number}" for name, number in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--provider", action="append", choices=MODELS)
    parser.add_argument("--wait", default="balanced")
    parser.add_argument("--quotes", action="store_true")
    options, count = parser.parse_args(), counter("openai", MODELS["openai"])
    with tempfile.TemporaryDirectory() as folder, WireServer(reply) as wire:
        wire.models = {name: {} for name in MODELS.values()}
        addresses = wire.settings("groq") | wire.settings("openai")
        with Footnote(Settings(data_dir=Path(folder), llm_wait=options.wait, **addresses)) as footnote:
            footnote.ingest(options.file)
            if options.quotes:
                points_found(footnote)
                return
            for provider in options.provider or MODELS:
                wire.requests.clear()
                *_, done = footnote.stream("Summarise", provider=provider, model=MODELS[provider])
                if not isinstance(done, events.Done):
                    raise SystemExit(done)
                sent = [message["content"] for each in wire.requests for message in each["messages"]]
                tokens = sum(map(count, [*sent, *map(reply, wire.requests)]))
                print(f"{provider}: {len(wire.requests)} calls, {tokens:,} tokens. {done.coverage}")


if __name__ == "__main__":
    main()
