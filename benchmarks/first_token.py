"""The first token of a question and of follow-ups on the same document, from real Ollama.

    OLLAMA_HOST=127.0.0.1:11434 python -m benchmarks.first_token MODEL FILE QUESTION FOLLOW_UP...

Each round is a new conversation, after another prompt has taken the document out of Ollama's cache. The model
is loaded beforehand, so that loading does not count against the first question.
"""

import argparse
import asyncio
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

from rag import Footnote, events
from rag.chat.engine import ChatEngine
from rag.models.providers.base import PromptMessage
from rag.models.providers.registry import WAITS
from rag.settings import Settings
from rag.tools.base import Progress, complete
from rag.types import LOCAL_USER


async def displace(footnote: Footnote) -> str:
    """Loads the model and fills its cache with something else. Tells the budget."""
    model = await footnote._services.providers.resolve(LOCAL_USER)
    assert model
    await complete(model, [PromptMessage("user", f"{uuid.uuid4()} Say yes.")], Progress())
    speed = model.limits.tokens_a_second
    return (
        f"Budget {model.limits.prompt_tokens:,} tokens, at {f'{speed:,.0f}' if speed else 'unknown'} a second"
    )


def first_token(chat: ChatEngine, question: str) -> float:
    started, seconds = time.perf_counter(), None
    for event in chat.stream(question):
        if isinstance(event, events.Token | events.Done) and seconds is None:
            seconds = time.perf_counter() - started
    if not (seconds and isinstance(event, events.Done) and event.usage.prompt_tokens):
        raise SystemExit(f"The model did not answer “{question}”: {event}")
    print(f"  {seconds:6.2f} s, {event.usage.prompt_tokens:,} tokens: {question} ({event.coverage})")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("question")
    parser.add_argument("follow_ups", nargs="+")
    parser.add_argument("--wait", choices=WAITS, default="balanced")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    question, follow_ups = options.question, options.follow_ups
    firsts, laters = [], []
    with tempfile.TemporaryDirectory() as folder:
        chosen = {"llm_provider": "ollama", "ollama_model": options.model, "llm_wait": options.wait}
        with Footnote(Settings.from_env(data_dir=Path(folder), llm_max_tokens=60, **chosen)) as footnote:
            footnote.ingest(options.file)
            footnote.ask(question, provider="quotes")  # loads the search models and the checker
            for _ in range(options.rounds):
                print(asyncio.run(displace(footnote)))
                chat = footnote.chat()
                firsts.append(first_token(chat, question))
                laters += [first_token(chat, each) for each in follow_ups]
    first, later = median(firsts), median(laters)
    print(f"Medians: {first:.2f} s, and {later:.2f} s for a follow-up: {first / later:.1f} times sooner")


if __name__ == "__main__":
    main()
