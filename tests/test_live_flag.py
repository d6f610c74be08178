"""`--live`, with stand-ins on loopback for the services."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.live import FILES
from tests.support.qdrant import QdrantServer
from tests.support.server import ROOT
from tests.support.wire import KEY, MODEL, Failure, Reply, WireServer

pytestmark = pytest.mark.slow


def like_a_model(wire):
    def reply(request):
        said, limit = json.dumps(request), request.get("options", request)
        if "no-such-key" in str(wire.calls[-1].headers):
            return Failure(401)
        if request["model"] != MODEL:
            return Failure(404)
        if 16 in limit.values():
            return Reply("Once upon", ending="truncated")
        if "Call timetable" in said and "Pier 7" not in said:
            return Reply(calls=[("timetable", {"line": "ferry"})])
        return {"pier": 7, "season": "winter"} if "as JSON" in said else "The red one, Pier 7."

    return reply


def run(folder, environment, *arguments):
    """In a folder without a .env, and with none of this shell's keys."""
    environment |= {name: os.environ[name] for name in ("PATH", "HOME", "SYSTEMROOT") if name in os.environ}
    command = [sys.executable, "-m", "pytest", *(ROOT / name for name in FILES), *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_it_runs_what_is_set_and_only_with_the_flag(tmp_path):
    with WireServer() as wire, QdrantServer() as qdrant:
        wire.default, wire.capabilities = like_a_model(wire), {"tools", "schema", "images"}
        environment = {"QDRANT_URL": qdrant.url, "QDRANT_QUANTIZATION": "int8"}
        for provider in ("ollama", "openai", "anthropic", "compatible"):
            environment |= wire.environment(provider)
        qdrant.local.create_collection("footnote-mine-a", {})

        assert run(tmp_path, environment, "-k", "live or server").returncode == 0
        assert wire.calls == qdrant.requests == []

        done = run(tmp_path, environment, "--live")
        assert done.returncode == 0, done.stdout
        assert f"openai ({MODEL}): 9 passed\n" in done.stdout and re.search(
            r"qdrant: \d+ passed\n", done.stdout
        )
        assert "groq: not run (set GROQ_API_KEY)" in done.stdout
        assert all(body["quantization_config"] for body in qdrant.sent("PUT"))
        assert [each.name for each in qdrant.local.get_collections().collections] == ["footnote-mine-a"]

        wire.default = Failure(400, f"No such key as {KEY}")
        done = run(tmp_path, environment, "--live", "-k", "openai and not wrong_key")
        assert done.returncode == 1 and KEY not in done.stdout + done.stderr
        assert f"openai ({MODEL}): 1 passed, 7 failed" in done.stdout
