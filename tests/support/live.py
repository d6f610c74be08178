"""`--live`: the tests marked `live`, and only they, run against the keys and servers that are set."""

import uuid
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from functools import cache

import pytest

from rag.settings import Settings
from rag.text.keywords import Keywords

FILES = ["tests/live", "tests/storage/test_index.py"]


@cache
def live_settings():
    return Settings.from_env()


def about(request, service, model=None):
    """Puts the test in the service's line of the summary."""
    request.node.user_properties += [("service", service), ("model", model)]


@contextmanager
def live_index(request, dimension):
    """In a collection of its own on the server at QDRANT_URL."""
    from rag.library.ingestion.indexer import server_tuning
    from storage.index import server

    about(request, "qdrant")
    settings, library = live_settings(), f"test{uuid.uuid4().hex}"
    if not settings.qdrant_url:
        pytest.skip("set QDRANT_URL")
    key = settings.qdrant_api_key and settings.qdrant_api_key.get_secret_value()
    with closing(server.connect(settings.qdrant_url, key)) as client:
        try:
            yield server.ServerIndex(client, library, "live", dimension, Keywords(), server_tuning(settings))
        finally:
            if client.collection_exists(name := f"footnote-{library}-live"):
                client.delete_collection(name)


def configure(config):
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(config.rootpath / name) for name in FILES]
    if config.option.tbstyle == "auto":
        config.option.tbstyle = "short"  # a long one shows arguments, and so keys


def summarise(terminal):
    terminal.reportchars = "fE"  # the skipped are listed here
    counts, models, reasons = defaultdict(Counter), {}, defaultdict(set)
    for outcome in ("passed", "failed", "error", "skipped"):
        for report in terminal.stats.get(outcome, []):
            said = dict(getattr(report, "user_properties", []))
            if service := said.get("service"):
                counts[service]["failed" if outcome == "error" else outcome] += 1
                models[service] = models.get(service) or said["model"]
                if outcome == "skipped":
                    reasons[service].add(report.longrepr[2].removeprefix("Skipped: "))
    terminal.section("live services")
    for service, tally in sorted(counts.items()):
        name = f"{service} ({models[service]})" if models[service] else service
        done = ", ".join(f"{n} {outcome}" for outcome, n in tally.items())
        why = f" ({'; '.join(sorted(reasons[service]))})" if reasons[service] else ""
        terminal.line(f"{name}: {'not run' if tally.keys() == {'skipped'} else done}{why}")
