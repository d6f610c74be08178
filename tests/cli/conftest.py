import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.server import ROOT, clean_environment
from tests.support.waiting import settled
from tests.support.wire import WireServer
from ui.cli.main import main
from ui.server import background_api

NOTES = {
    "boats/mooring.md": "# Moorings\n\nA mooring costs $12 a night.\n",
    "bees.txt": "The hives are inspected every ninth day in summer.\n",
}


@dataclass
class Ran:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def app_settings(folder, wire):
    """Every provider is the loopback server, and has a key."""
    keys = {f"{name}_api_key": "key-of-the-app" for name in ("groq", "openai")}
    return Settings(data_dir=folder / "data", **wire.settings("quotes"), **keys)


@pytest.fixture(scope="module")
def shared_wire():
    with WireServer() as server:
        yield server


@pytest.fixture(scope="module")
def shared(tmp_path_factory, shared_wire, encoders):
    """Like `stocked`, for the tests that change neither its documents nor its choices."""
    settings = app_settings(tmp_path_factory.mktemp("shared"), shared_wire)
    with Services(settings, encoders) as services, background_api(services):
        for name, text in NOTES.items():
            settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        yield services


@pytest.fixture
def wire(request, shared_wire):
    if "shared" in request.fixturenames:
        shared_wire.forget()
        yield shared_wire
    else:
        with WireServer() as server:
            yield server


@pytest.fixture
def settings(request, tmp_path, wire):
    """The running app's."""
    is_shared = "shared" in request.fixturenames
    return request.getfixturevalue("shared").settings if is_shared else app_settings(tmp_path, wire)


@pytest.fixture
def app(settings, encoders):
    with Services(settings, encoders) as services, background_api(services):
        yield services


@pytest.fixture
def environment(settings, wire):
    return clean_environment(settings.data_dir, wire.environment())


@pytest.fixture
def rag(environment, tmp_path, monkeypatch, capsys):
    """Runs a command in this process. Keyword arguments are further variables."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **variables):
        with monkeypatch.context() as patch:
            for name in os.environ.keys() - environment.keys():
                patch.delenv(name)
            for name, value in (environment | variables).items():
                patch.setenv(name, str(value))
            return Ran(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def spawn(environment, tmp_path):
    """Starts a command as a process of its own."""
    started = []

    def start(*arguments, env=None, python=(), **streams):
        process = subprocess.Popen(
            [sys.executable, *python, "-m", "ui.cli", *map(str, arguments)],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": str(ROOT), "TERM": "xterm"} | (env or {}),
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    (folder / "boats").mkdir(parents=True)
    for name, text in NOTES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def stocked(app, rag, notes):
    assert rag("ingest", notes).code == 0
    return app
