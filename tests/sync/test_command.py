"""`rag sync`, and through it the routes."""

import shutil
import signal

from tests.cli.conftest import app, environment, notes, rag, settings, shared_wire, spawn, wire  # noqa: F401

# ruff: noqa: F811


def test_sync_list_and_stop(app, rag, notes):
    assert rag("ingest", notes).code == 0
    (notes / "new.txt").write_text("Cats sleep.")
    first = rag("sync", "notes")
    assert (first.code, first.err) == (0, "")
    assert first.out.splitlines() == [
        "adopted     bees.txt",
        "adopted     boats/mooring.md",
        "added       new.txt",
        f"2 adopted, 1 added. “My documents” has 3 files from {notes}.",
    ]
    assert {each["status"] for each in rag("docs", "--json").json()["documents"]} == {"ready"}

    (notes / "bees.txt").rename(notes / "hives.txt")
    (notes / "empty.txt").touch()
    second = rag("sync", notes, "--json")
    assert (second.code, second.err) == (1, "failed: empty.txt: The file is empty.\n")
    assert [(each["kind"], each["old_name"]) for each in second.json()["changes"]] == [
        ("renamed", "bees.txt"),
        ("added", None),
    ]

    assert rag("remove", "new.txt").code == 0
    assert "left out: new.txt" in rag("sync").out
    assert "added       new.txt" in rag("sync", notes, "--bring-back", "new.txt").out

    shutil.rmtree(notes)
    gone = rag("sync", notes)
    assert (gone.code, gone.out, "nothing was removed" in gone.err) == (1, "", True)
    assert f"{notes}  (4 files in “My documents”)" in rag("sync").out
    notes.mkdir()
    assert "--allow-empty" in rag("sync", notes).err
    assert rag("sync", notes, "--allow-empty").out.count("removed  ") == 4

    assert rag("sync", notes, "--stop").code == 0
    assert rag("sync", "--json").json() == {"folders": []}
    assert "is not synced" in rag("sync", notes, "--stop").err
    assert "There is no folder" in rag("sync", "nothing").err
    assert rag("sync", "--watch").code == 2


def test_it_refuses_a_footnote_elsewhere(rag, notes, wire):
    ran = rag("sync", notes, RAG_URL=wire.url)
    assert (ran.code, "RAG_URL is set" in ran.err, wire.requests) == (1, True, [])


def test_watch_prints_changes_until_it_is_interrupted(app, spawn, notes):
    process = spawn("sync", notes, "--watch", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert [process.stdout.readline().split()[0] for _ in range(2)] == [b"added", b"added"]
    (notes / "bees.txt").rename(notes / "hives.txt")
    assert process.stdout.readline() == b"renamed     bees.txt -> hives.txt\n"
    notes.rename(notes.with_name("away"))
    assert b"Following" in process.stderr.readline()
    assert b"nothing was removed" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == ((b"", b""), 0)
