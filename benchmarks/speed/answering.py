"""The rows about one real PDF: uploading it, searching it and asking about it."""

import json
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.speed.bench import REPORTS, Bench, Line, faster, page_texts, within
from benchmarks.speed.processes import seconds

HISTORY = [
    {"role": "user", "content": "Does the company invest in research and development?"},
    {"role": "assistant", "content": "Yes, research and development are an important part of its work."},
]
FOLLOW_UP = "How much did it spend on that?"
MOST_PROMPT_TOKENS = 1200


def upload(bench: Bench) -> Iterator[Line]:
    bare = median(seconds(page_texts, bench.pdf) for _ in range(3))
    _ = bench.server
    ours = bench.upload_times
    yield within("Upload until searchable", ours["searchable"], "pypdfium2 on one core", bare, 1.8)
    if not bench.options.baseline_python:
        return
    _ = bench.baseline
    theirs = bench.baseline_times
    yield faster("Upload until the first cited answer", ours["answered"], theirs["answered"], 15)
    yield faster("Upload until fully embedded", ours["embedded"], theirs["embedded"], 2)


def search(bench: Bench) -> Iterator[Line]:
    server, baseline = bench.server, bench.baseline
    # The server remembers a question's search. In capitals it is a new one, and the same to the models.
    ours = median(seconds(server.search, question.upper(), REPORTS) for question in bench.questions)
    theirs = median(baseline.call("search", question=question) for question in bench.questions[:3])
    yield faster("A search with reranking", ours, theirs, 4)
    theirs = median(
        baseline.call("search", question=question, passages=server.search(question, REPORTS, size=20))
        for question in bench.questions[:3]
    )
    yield faster("The same, if torch reranks 20 of Footnote's shorter passages", ours, theirs, None)


def ollama(bench: Bench) -> Iterator[Line]:
    url, model = bench.options.ollama, bench.options.model
    if not (url and model):
        raise RuntimeError("This row needs --ollama and --model.")
    server = bench.server
    asking = {"provider": "ollama", "model": model}
    server.ask("When does the ferry leave?", "Warm-up", **asking)  # loads the model
    request = {"question": FOLLOW_UP, "history": HISTORY, "collection": REPORTS, **asking}
    events, first_token = {}, {}
    started = time.perf_counter()
    with server.http.stream("POST", "/rag/stream", json=request) as response:
        response.raise_for_status()
        for line in response.iter_lines():
            if line.startswith("event:"):
                name = line.removeprefix("event:").strip()
                first_token.setdefault(name, time.perf_counter() - started)
            elif line.startswith("data:"):
                events[name] = json.loads(line.removeprefix("data:"))
    if "done" not in events or not (tokens := events["done"]["usage"]["prompt_tokens"]):
        raise RuntimeError(f"The model did not answer: {events.get('error') or events.get('done')}")
    work, met = "Its prompt", tokens <= MOST_PROMPT_TOKENS
    if evidence := bench.options.evidence:
        held = any(evidence in source["text"] for source in events["sources"]["sources"])
        work, met = f"Its prompt, which {'holds' if held else 'lacks'} the evidence", met and held
    prompt = Line(work, f"{tokens:,} tokens", target=f"at most {MOST_PROMPT_TOKENS:,}", met=met)
    theirs = bench.baseline.call("follow_up", url=url, model=model, history=HISTORY, question=FOLLOW_UP)
    yield faster("The first token of a follow-up, from Ollama", first_token["token"], theirs, 2)
    yield prompt
