"""The calls and tokens that one summary takes on each provider's budget, with a scripted model.

    python -m benchmarks.summaries FILE [--provider groq] [--wait balanced]

The model repeats a sentence from as many of its sources as it is asked for. Tokens are gpt-oss's, in and out.
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

from rag import Footnote, events
from rag.models.providers.counting import counter
from rag.settings import Settings
from tests.support.wire import WireServer

MODELS = {"groq": "openai/gpt-oss-120b", "ollama": "qwen3:4b-instruct", "openai": "gpt-5.4-mini"}


def reply(request: dict[str, Any]) -> str:
    prompt = request["messages"][-1]["content"]
    texts = re.findall(r"<source>\n[^\n]*\n(.*?)\n</source>", prompt, re.DOTALL)
    wanted = min(len(texts), int(re.findall(r"at most (\d+) sentence", prompt)[-1]))
    places = [each * len(texts) // wanted for each in range(wanted)]
    said = [" ".join(re.findall(r"[^\W_]+", texts[at])[:25]) + f" [{at + 1}]." for at in places]
    return " ".join(each[0].upper() + each[1:] for each in said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--provider", action="append", choices=MODELS)
    parser.add_argument("--wait", default="balanced")
    options, count = parser.parse_args(), counter("openai", MODELS["openai"])
    with tempfile.TemporaryDirectory() as folder, WireServer(reply) as wire:
        wire.models = {name: {} for name in MODELS.values()}
        addresses = wire.settings("groq") | wire.settings("openai")
        with Footnote(Settings(data_dir=Path(folder), llm_wait=options.wait, **addresses)) as footnote:
            footnote.ingest(options.file)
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
