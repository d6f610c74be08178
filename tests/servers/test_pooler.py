"""Through a real PgBouncer, which has one name for the same database in each of its modes."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import text

from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.database import Database
from storage.errors import StorageError
from tests.servers.test_encryption import self_signed
from tests.support.postgres import free_port, missing
from tests.support.server import ROOT
from tests.support.waiting import eventually, settled

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")

LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"


@pytest.fixture(scope="module")
def pooled(postgres):
    """Gives the URL for a mode."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        missing("PgBouncer is not installed.")
    port, target = free_port(), f"host=127.0.0.1 port={postgres.port} dbname=library"
    postgres.write("users.txt", f'"footnote" "{postgres.password}"\n')
    certificate = self_signed(postgres, "pooler")
    settings = [
        "[databases]",
        *(f"{mode} = {target} pool_mode={mode}" for mode in ("session", "transaction", "statement")),
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        f"listen_port = {port}",
        f"unix_socket_dir = {postgres.folder}",
        "auth_type = scram-sha-256",
        "client_tls_sslmode = allow",
        *(f"client_tls_{part}_file = {certificate}" for part in ("key", "cert", "ca")),
        "auth_file = users.txt",
        "server_round_robin = 1",  # or a client mostly gets its last connection back, by luck
    ]
    command = [program, "--quiet", postgres.write("pgbouncer.ini", "\n".join(settings))]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=postgres.folder, **postgres.account) as process:
        try:
            eventually(listening)
            yield lambda mode: f"postgresql://footnote:{postgres.password}@127.0.0.1:{port}/{mode}"
        finally:
            process.kill()


@contextmanager
def opened(url):
    with closing(Database(url, migrate=False)) as database:
        yield database


@pytest.mark.parametrize("mode", [pytest.param("session", marks=pytest.mark.slow), "transaction"])
def test_a_library_works(pooled, mode, url, start, put, texts, tmp_path):
    services = start(database_url=pooled(mode))
    assert settled(services, put(services, "The ferry leaves at noon.")).status == "ready"
    assert texts(services) == ["The ferry leaves at noon."]
    assert services.backups.write(LOCAL_USER, tmp_path / "all.zip").documents == 1


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_lock_stays_with_its_holder_through_its_writes(pooled, mode, url, postgres):
    with opened(pooled(mode)) as one, opened(pooled(mode)) as other:
        with one.read(), one.read(), one.read():  # so that the pooler has several to choose from
            pass
        with one.hold("job"):
            with one.hold("points"), one.write() as sql:
                sql.execute(text("CREATE TABLE notes AS SELECT 1 AS number"))
            with pytest.raises(StorageError, match="too large"), one.write() as sql:
                sql.execute(text("DELETE FROM notes"))
                sql.execute(text("SELECT 99999::smallint"))
            for _ in range(5):
                with other.hold("job", wait=False) as held, other.read() as sql:
                    assert (held, sql.scalar(text("SELECT count(*) FROM notes"))) == (False, 1)
            waiting = "SELECT backend_xmin, backend_xid FROM pg_stat_activity WHERE state LIKE 'idle in%'"
            assert postgres.run(waiting) == [[None, None]]  # it holds up no vacuum
        assert postgres.run(LOCKS) == [[0]] and postgres.run(waiting) == []


def test_a_killed_worker_leaves_no_lock_in_the_pool(pooled, url, postgres):
    with closing(Catalog(url)) as catalog:
        catalog.users.ensure("owner")
        catalog.documents.put(catalog.collections.ensure("owner", "All"), "a.txt", "0" * 64, 1)
    command = [sys.executable, "-m", "tests.servers.claimer", pooled("transaction")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        process.stdin.write("hang\n")
        assert [process.stdout.readline(), process.stdout.readline()] == ["ready\n", "1\n"]
        assert postgres.run(LOCKS) == [[1]]
        process.kill()
    eventually(lambda: postgres.run(LOCKS) == [[0]])


def test_after_a_failed_commit_a_holder_writes_no_more(pooled, url, postgres):
    postgres.run("CREATE TABLE notes (number int UNIQUE DEFERRABLE INITIALLY DEFERRED)", "library")
    with opened(pooled("session")) as database, database.hold("job"):
        for values in ("(1), (1)", "(2)"):
            with pytest.raises(StorageError), database.write() as sql:
                sql.execute(text(f"INSERT INTO notes VALUES {values}"))
    assert postgres.run("SELECT * FROM notes", "library") == []


def test_statement_mode_is_refused(pooled, url):
    with pytest.raises(StorageError, match="statement pooling mode"):
        Database(pooled("statement"))


def test_it_has_tls_but_no_channel_binding(pooled, url, postgres):
    verified = pooled("transaction") + f"?sslrootcert={postgres.folder}/pooler.pem"
    with opened(verified) as database, database.read() as sql:
        assert sql.scalar(text("SELECT 1")) == 1
    with pytest.raises(StorageError, match="does not offer channel binding"):
        Database(f"{verified}&channel_binding=require")


def test_the_host_may_be_the_folder_of_a_socket(pooled, url, postgres):
    address = pooled("session").replace("127.0.0.1", "") + f"?host={postgres.folder}"
    with opened(address) as database, database.read() as sql:
        assert sql.scalar(text("SELECT current_database()")) == "library"
