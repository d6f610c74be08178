"""The statements for archives and for files that are left out, on PostgreSQL."""

from contextlib import closing

from storage.catalog import Catalog
from storage.synced import Claim


def test_members_are_stored_left_out_renamed_and_dropped(url):
    with closing(Catalog(url)) as catalog:
        documents, synced = catalog.documents, catalog.synced
        catalog.users.ensure("ada")
        collection = catalog.collections.ensure("ada", "Papers")
        folder = synced.ensure(collection, "/papers", "ada")

        def take(name, sha256):
            taken = documents.put(collection, name, sha256, 1).document_id
            synced.record(folder, {taken: Claim(folder, taken, sha256, "1 1 1 1")}, [], None)
            return documents.find(taken)

        def names():
            return [each.name for each in documents.in_collection(collection)]

        parent, members = take("é.zip", "zip"), {"a.txt": ("a", 1), "b.txt": ("b", 1)}
        first, _ = documents.adopt(parent.content_id, parent.id, members)
        documents.delete(first, leave_out=True)
        assert documents.rename(parent.id, "ü/x.zip")
        documents.unpack_again(parent.id)
        documents.adopt(parent.content_id, parent.id, members)
        assert (names(), synced.left_out(folder)) == (["ü/x.zip", "ü/x.zip/b.txt"], {"ü/x.zip/a.txt": "a"})

        emptied = take("ü/x.zip", "empty")
        assert not synced.drop_superseded()
        assert (synced.drop_superseded(emptied.content_id), names()) == (True, ["ü/x.zip"])
