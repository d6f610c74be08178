"""A real PostgreSQL server on loopback. In a test module: `from tests.support.postgres import postgres`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pg8000.native
import pytest

MISSING = "PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql."


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._password = secrets.token_hex(8)
        # It refuses to run as root.
        self._account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(self._password)
        if self._account:
            shutil.chown(folder, **self._account)
            shutil.chown(folder / "password", **self._account)
        options = "--username=footnote --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --locale=C"
        self._run("initdb", "--no-sync", *options.split())

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def run(self, statement, database="postgres"):
        connection = pg8000.native.Connection(
            "footnote", "127.0.0.1", database, self.port, self._password, ssl_context=False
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
        return f"postgresql://footnote:{self._password}@127.0.0.1:{self.port}/{name}?sslmode=disable"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._account)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1" else pytest.skip)(MISSING)
    with tempfile.TemporaryDirectory(prefix="footnote-postgres-") as folder:
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
