"""Archives and mails become a document for each file in them."""

import io
import zipfile

from rag.types import LOCAL_USER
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
    assert services.search.search(LOCAL_USER, "monthly rent")[0].document == "a.zip/lease.md"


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
