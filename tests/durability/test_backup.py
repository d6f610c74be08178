import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest

from rag.errors import Conflict, FootnoteError, InvalidInput, NotFound, Unavailable
from rag.library.backups import Backups
from rag.models.providers.endpoint import KeyStore
from rag.services import Services
from rag.types import LOCAL_USER, User
from storage import backup as writing
from storage.disk import appearing_whole
from storage.errors import StorageError
from tests.cli.conftest import environment, rag, shared_wire, wire  # noqa: F401
from tests.durability.libraries import all_documents, best_match, fingerprint, inventory, put, settle
from tests.support.files import unzipped, zipped
from tests.support.server import ROOT
from tests.support.teams import bearer
from tests.support.waiting import eventually
from ui.server import background_api

KEY = "gsk_never_in_a_backup"


@pytest.fixture
def webhook(wire):  # noqa: F811
    return f"{wire.url}/hooks/never-in-a-backup"


@pytest.fixture
def held(unpack):
    return unpack()


@pytest.fixture
def file(held, settings, tmp_path):
    return Path(Backups(settings).write(LOCAL_USER, tmp_path / "backup.zip").file)


def moved(settings, name):
    return settings.model_copy(update={"data_dir": settings.data_dir.parent / name})


def test_a_backup_of_a_running_library_restores_whole_without_secrets(
    held,
    settings,
    encoders,
    webhook,
    rag,  # noqa: F811
    tmp_path,
):
    with Services(settings, encoders) as services, background_api(services) as url:
        KeyStore(settings.data_dir).save("groq", KEY)
        services.evaluations.saved.set_webhook(LOCAL_USER, "Fees", webhook)
        assert rag("backup", "one.zip").out.startswith("Backed up 7 documents and 2 conversations to ")
        signed = bearer(services.sessions.folder_pass)
        (tmp_path / "two.zip").write_bytes(
            httpx.get(f"{url}/rag/backup", headers=signed, trust_env=False).content
        )
        refused = rag("restore", "one.zip")
        assert refused.code == 1 and "in use" in refused.err
        assert inventory(services) == held

    assert os.name == "nt" or (tmp_path / "one.zip").stat().st_mode & 0o077 == 0
    for name in ("one", "two"):
        with ZipFile(tmp_path / f"{name}.zip") as archive:
            everything = b"".join(map(archive.read, archive.namelist()))
        assert b"Diesel" in everything and b"never" not in everything
        elsewhere = moved(settings, name)
        assert (
            rag("restore", f"{name}.zip", "--json", RAG_DATA_DIR=elsewhere.data_dir).json()["replaced"]
            is None
        )
        with Services(elsewhere, encoders) as services:
            assert inventory(services) == held
            assert best_match(services, "When is the water highest?", "Harbour") == "post.zip/tides.txt"


def test_every_row_comes_back_as_it_was(file, settings, tmp_path):
    again = Backups(moved(settings, "again"))
    again.restore(LOCAL_USER, file)
    again.write(LOCAL_USER, tmp_path / "again.zip")
    first, second = (unzipped(each.read_bytes()) for each in (file, tmp_path / "again.zip"))
    assert first.pop("manifest.json") != second.pop("manifest.json")
    for members in (first, second):  # a restored library gets an id of its own
        rows = members["tables/preferences.jsonl"].splitlines()
        members["tables/preferences.jsonl"] = [row for row in rows if b"library_id" not in row]
    assert first == second


def test_what_a_restore_replaces_can_be_restored(file, held, settings, encoders, webhook):
    with Services(settings, encoders) as services:
        services.library.delete_collection(LOCAL_USER, "Harbour")
        put(services, "later.txt", "The ferry leaves at six in the morning.")
        services.evaluations.saved.set_webhook(LOCAL_USER, "Fees", webhook)
        settle(services)
        later = inventory(services)
    replaced = Backups(settings).restore(LOCAL_USER, file).replaced
    with Services(settings, encoders) as services:
        assert inventory(services) == held
        assert best_match(services, "When does the ferry leave?") != "later.txt"
    assert webhook.encode() in unzipped(Path(replaced).read_bytes())["tables/evaluation_saved.jsonl"]
    Backups(settings).restore(LOCAL_USER, Path(replaced))
    with Services(settings, encoders) as services:
        assert inventory(services) == later
        assert best_match(services, "When does the ferry leave?") == "later.txt"


@pytest.mark.parametrize("catalog", [b"no longer a database" * 100, None], ids=["damaged", "missing"])
def test_a_library_that_cannot_be_read_is_kept_file_by_file(catalog, file, held, settings, encoders):
    (settings.data_dir / "catalog.sqlite").unlink()
    if catalog:
        (settings.data_dir / "catalog.sqlite").write_bytes(catalog)
    before = fingerprint(settings.data_dir)
    assert fingerprint(Path(Backups(settings).restore(LOCAL_USER, file).replaced)) == before
    with Services(settings, encoders) as services:
        assert inventory(services) == held


def test_a_file_deleted_in_the_middle_of_a_backup_leaves_it_consistent(
    held, settings, encoders, tmp_path, monkeypatch
):
    add_originals = writing._add_originals
    with Services(settings, encoders) as services:

        def after_a_delete(*arguments):
            for document in all_documents(services):
                if document.name == "sales.csv":
                    services.library.remove(LOCAL_USER, document.id)
            return add_originals(*arguments)

        monkeypatch.setattr(writing, "_add_originals", after_a_delete)
        made = services.backups.write(LOCAL_USER, tmp_path / "backup.zip")
        after = inventory(services)
    assert (made.documents, made.lost) == (len(held["documents"]) - 1, [])
    Backups(moved(settings, "other")).restore(LOCAL_USER, Path(made.file))
    with Services(moved(settings, "other"), encoders) as services:
        assert inventory(services) == after


def test_a_lost_or_rotten_original_is_named_and_the_rest_is_saved(held, settings, rag):  # noqa: F811
    files = {each["name"]: settings.data_dir / "originals" / each["file"] for each in held["documents"]}
    files["sales.csv"].unlink()
    files["post.zip"].write_bytes(b"rot")
    ran = rag("backup", "backup.zip", "--json")
    assert ran.json()["lost"] == ["post.zip", "sales.csv"] and "warning: sales.csv" in ran.err
    assert rag("restore", "backup.zip").code == 0


def rewritten(data, changes, *, listed=False, **fields):
    members = unzipped(data)
    manifest = json.loads(members["manifest.json"]) | fields
    if listed:
        manifest["members"] |= {name: hashlib.sha256(each).hexdigest() for name, each in changes.items()}
    members |= {"manifest.json": json.dumps(manifest).encode()} | changes
    return zipped({name: each for name, each in members.items() if each is not None})


def flipped(data):
    place = data.index(b"tables/vectors.jsonl") + 500
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


DAMAGE = {
    "empty": (lambda data: b"", "not a Footnote backup"),
    "cut short": (lambda data: data[:-100], "damaged"),
    "one bit": (flipped, "damaged"),
    "another archive": (lambda data: zipped({"a.txt": b"a"}), "not a Footnote backup"),
    "newer": (lambda data: rewritten(data, {}, format="9999"), "newer Footnote"),
    "edited": (lambda data: rewritten(data, {"tables/users.jsonl": b'["id"]\n'}), "checksum"),
    "incomplete": (lambda data: rewritten(data, {"tables/messages.jsonl": None}), "lacks tables/messages"),
    "outside": (lambda data: rewritten(data, {"originals/../../x": b"x"}, listed=True), "no backup does"),
    "misnamed": (lambda data: rewritten(data, {f"originals/{'0' * 64}": b"x"}, listed=True), "checksum"),
    "orphans": (lambda data: rewritten(data, {"tables/users.jsonl": b'["id"]\n'}, listed=True), "do not fit"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_backup_changes_nothing(kind, file, settings, tmp_path):
    damage, cause = DAMAGE[kind]
    file.write_bytes(damage(file.read_bytes()))
    before = fingerprint(tmp_path)
    with pytest.raises(StorageError, match=f"{cause}.*Nothing was changed"):
        Backups(settings).restore(LOCAL_USER, file)
    assert fingerprint(tmp_path) == before


def test_refusals_leave_no_file(file, settings, tmp_path, monkeypatch):
    backups, before = Backups(settings), fingerprint(tmp_path)
    with pytest.raises(Conflict, match="exists already"):
        backups.write(LOCAL_USER, file)
    with pytest.raises(InvalidInput, match="in the data folder"):
        backups.write(LOCAL_USER, settings.data_dir / "originals" / "b.zip")
    with pytest.raises(NotFound, match="no library"):
        Backups(moved(settings, "nowhere")).write(LOCAL_USER, tmp_path / "b.zip")
    with pytest.raises(Unavailable, match="No such file"):
        backups.write(LOCAL_USER, tmp_path / "no folder" / "b.zip")
    with pytest.raises(StorageError, match="no such file"):
        backups.restore(LOCAL_USER, tmp_path / "b.zip")
    with pytest.raises(FootnoteError, match="only the first account"):
        backups.write(User("guest"), tmp_path / "b.zip")

    def disk_full(_handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(Unavailable, match="No space left"):
        backups.write(LOCAL_USER, tmp_path / "b.zip")
    assert fingerprint(tmp_path) == before


KILLED = """
import os, signal, sys
from pathlib import Path
from rag.library.backups import Backups
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage import backup, disk, restore

action, ending, folder, file = sys.argv[1:]
backups = Backups(Settings(data_dir=folder))
backup._add_table = restore.replace_files = lambda *_: os.kill(os.getpid(), signal.Signals[ending])
if action == "backup without nameless files":
    disk._nameless = lambda _: None
if action == "download":
    backups.temporary(LOCAL_USER)
elif action == "restore":
    backups.restore(LOCAL_USER, Path(file))
else:
    backups.write(LOCAL_USER, Path(file).with_name("new.zip"))
"""


@pytest.mark.skipif(os.name == "nt", reason="It has no such signals.")
@pytest.mark.parametrize(
    ("action", "ending"),
    [
        ("backup", "SIGTERM"),
        ("backup", "SIGKILL"),
        ("backup without nameless files", "SIGKILL"),
        ("download", "SIGKILL"),
        ("restore", "SIGKILL"),
    ],
)
def test_one_that_is_killed_leaves_no_copy(action, ending, file, settings, tmp_path):
    folder = tmp_path / "empty" if action == "restore" else settings.data_dir
    before = fingerprint(tmp_path)
    ran = subprocess.run([sys.executable, "-c", KILLED, action, ending, folder, file], cwd=ROOT, check=False)
    assert ran.returncode == -signal.Signals[ending]
    eventually(lambda: not list(tmp_path.rglob(".footnote-*")))
    assert fingerprint(tmp_path) == before


def test_a_backup_removes_only_what_an_earlier_one_abandoned(held, settings, tmp_path):
    old, others = [".footnote-a1b2c3d4/catalog.sqlite", ".footnote-a1b2c3d4.part"], [".footnote-settings/a"]
    for name in (*old, *others, ".footnote-underway.part"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("data")
    for name in (*old, *others):
        os.utime(tmp_path / Path(name).parts[0], (0, 0))
    Backups(settings).write(LOCAL_USER, tmp_path / "backup.zip")
    assert {path.name for path in tmp_path.glob(".*")} == {".footnote-settings", ".footnote-underway.part"}


def test_a_file_that_takes_the_name_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(FileExistsError), appearing_whole(tmp_path / "backup.zip"):
        (tmp_path / "backup.zip").write_text("someone's")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["someone's"]
