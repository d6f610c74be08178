"""Archives and mails become a document for each file in them."""

import io
import zipfile
from email.message import EmailMessage

import pytest

from rag.library.ingestion import queue
from rag.types import LOCAL_USER
from storage import documents, passages
from tests.support.asking import passages_for
from tests.support.files import zipped
from tests.support.texts import BRIDGE, HANDBOOK, LEASE
from tests.support.waiting import eventually


def archive(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as zipped:
        for name, text in files.items():
            zipped.writestr(zipfile.ZipInfo(f"{name}.md"), text)
    return data.getvalue()


def states(services, collection=None):
    def probe():
        found = {d.name: d.status for d in services.library.documents(LOCAL_USER, collection)}
        return set(found.values()) <= {"ready", "failed"} and found

    return eventually(probe)


def test_each_member_is_a_document_that_can_fail_alone(services, add):
    parent = add("a.zip", archive(lease=LEASE, noise=bytes(range(256)) * 9))
    assert states(services) == {"a.zip": "ready", "a.zip/lease.md": "ready", "a.zip/noise.md": "failed"}
    assert [d.parent_id for d in services.library.documents(LOCAL_USER)] == [None, parent.id, parent.id]
    assert passages_for(services, "monthly rent")[0].document == "a.zip/lease.md"


def test_the_same_archive_in_another_collection_has_its_own_members(services, add):
    add("a.zip", archive(lease=LEASE))
    add("b.zip", archive(lease=LEASE), "Other")
    assert set(states(services, "Other")) == {"b.zip", "b.zip/lease.md"}


def test_members_follow_a_replaced_or_removed_archive(services, add):
    add("a.zip", archive(lease=LEASE, orchard=HANDBOOK))
    parent = add("a.zip", archive(lease=LEASE, bridge=BRIDGE))
    assert set(states(services)) == {"a.zip", "a.zip/lease.md", "a.zip/bridge.md"}
    services.library.remove(LOCAL_USER, parent.id)
    assert services.library.documents(LOCAL_USER) == []
    eventually(lambda: not list(services.folder.originals.iterdir()))


def test_naming_an_archive_or_a_mail_names_its_members_at_any_depth(services, add):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "ada@example.org", "bo@example.org", "Papers"
    mail.set_content("See the attachment.")
    mail.add_attachment(archive(lease=LEASE), "application", "zip", filename="in.zip")
    add("a.zip", zipped({"post.eml": mail.as_bytes(), "bridge.md": BRIDGE}))
    add("a.zip/upload.md", HANDBOOK)
    states(services)

    def named(name):
        return [each.name for each in services.library.scope(LOCAL_USER, None, [name])]

    lease = "a.zip/post.eml/in.zip/lease.md"
    assert named("a.zip") == ["a.zip", "a.zip/bridge.md", "a.zip/post.eml", lease]
    assert (named("a.zip/post.eml"), named(lease)) == (["a.zip/post.eml", lease], [lease])
    assert passages_for(services, "monthly rent", documents=["a.zip"])[0].document == lease


@pytest.fixture
def between_turns(monkeypatch):
    """Two members a transaction. Gives a list of things to do, one before each further transaction."""
    steps = []

    def in_turns(items):
        for number, some in enumerate(documents.in_turns(items, 2)):
            if number and steps:
                steps.pop(0)()
            yield some

    monkeypatch.setattr(queue, "in_turns", in_turns)
    return steps


def ferries(hour):
    return archive(**{f"{hour}-{n}": f"Ferry {n} sails at {hour}." for n in range(3)})


def test_others_write_while_members_are_stored_and_removed(services, add, between_turns):
    seen = []

    def look():
        services.library.add(LOCAL_USER, "note.md", io.BytesIO(b"Calm."), "Other")
        seen.append(len(services.library.scope(LOCAL_USER, None)) - 1)

    between_turns += [look] * 3
    add("a.zip", ferries(6))
    add("a.zip", ferries(7))
    assert seen == [2, 5, 4]
    assert set(states(services)) == {"a.zip", *(f"a.zip/7-{n}.md" for n in range(3))}


@pytest.mark.parametrize("meanwhile", ["removed", "replaced", "renamed", "copied"])
def test_an_archive_may_change_while_it_is_unpacked(services, between_turns, meanwhile):
    library, done = services.library, []

    def change():
        parent = library.scope(LOCAL_USER, None, ["a.zip"])[0].id
        if meanwhile == "removed":
            library.remove(LOCAL_USER, parent)
        elif meanwhile == "renamed":
            library.rename(LOCAL_USER, parent, "b.zip")
        else:
            name, data = ("b.zip", ferries(6)) if meanwhile == "copied" else ("a.zip", b"Plain text now.")
            library.add(LOCAL_USER, name, io.BytesIO(data))
        done.append(True)

    between_turns.append(change)
    archives = {"renamed": ["b.zip"], "copied": ["a.zip", "b.zip"]}.get(meanwhile, [])
    wanted = {name + member for name in archives for member in ("", "/6-0.md", "/6-1.md", "/6-2.md")}
    library.add(LOCAL_USER, "a.zip", io.BytesIO(ferries(6)))
    eventually(lambda: done and not library.queue_depth())
    records = library.scope(LOCAL_USER, None)
    assert {each.name for each in records} == ({"a.zip"} if meanwhile == "replaced" else wanted)
    held = {each.sha256 for each in records}
    eventually(lambda: {path.name for path in services.folder.originals.iterdir()} == held)


def test_the_passages_of_a_new_file_are_stored_in_turns(services, add, monkeypatch):
    text = "\n\n".join([HANDBOOK, LEASE, BRIDGE] * 4)
    whole = add("whole.md", text)
    insert, sizes = passages._insert_passages, []
    monkeypatch.setattr(passages, "PASSAGES_A_TURN", 1)
    monkeypatch.setattr(passages, "_insert_passages", lambda *a: sizes.append(len(a[2])) or insert(*a))
    monkeypatch.setattr(queue.Pipeline, "embed", None)  # each finds the vector of its twin
    twin = add("twin.md", text + "\n")
    assert (twin.status, sizes) == ("ready", [1] * whole.passages) and whole.passages > 1


def test_a_member_never_takes_the_place_of_an_upload(services, add):
    upload = add("a.zip/lease.md", BRIDGE)
    parent = add("a.zip", archive(lease=LEASE))
    assert set(states(services)) == {"a.zip", "a.zip/lease.md", "a.zip/lease (unpacked).md"}
    services.library.remove(LOCAL_USER, parent.id)
    assert [each.version for each in services.library.documents(LOCAL_USER)] == [upload.version]
