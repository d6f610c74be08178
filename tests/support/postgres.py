"""A real PostgreSQL server on loopback. In a test module: `from tests.support.postgres import postgres`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pg8000.native
import pytest

MISSING = "PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql."


def missing(reason):
    (pytest.fail if os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1" else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self.folder = programs, folder
        self.password = secrets.token_hex(8)
        # It refuses to run as root.
        self.account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        self.port = free_port()
        if self.account:
            shutil.chown(folder, **self.account)
        self.write("password", self.password)
        options = "--username=footnote --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C"
        self._run("initdb", "--no-sync", *options.split())

    def write(self, name, text):
        """A file in its folder that only its account may read."""
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o600)
        if self.account:
            shutil.chown(path, **self.account)
        return path

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def run(self, statement, database="postgres"):
        connection = pg8000.native.Connection(
            "footnote", "127.0.0.1", database, self.port, self.password, ssl_context=False
        )
        with closing(connection):
            return connection.run(statement)

    def new_database(self):
        """Gives its URL."""
        return self.empty_database(f"library_{uuid.uuid4().hex}")

    def empty_database(self, name="library"):
        """Gives its URL. Each is hundreds of files, so one that exists is emptied and used again."""
        if not self.run(f"SELECT 1 FROM pg_database WHERE datname = '{name}'"):
            self.run(f"CREATE DATABASE {name}")
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public", name)
        return f"postgresql://footnote:{self.password}@127.0.0.1:{self.port}/{name}?sslmode=disable"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self.account)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        missing(MISSING)
    with tempfile.TemporaryDirectory(prefix="footnote-postgres-") as folder:
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server
