"""The lists of documents that are kept in memory follow every kind of write."""

from contextlib import closing

import pytest

from storage import changes
from storage.catalog import Catalog
from storage.contents import Recipe
from storage.documents import DocumentStore


@pytest.mark.parametrize("remembered", [1, 100])
def test_a_kept_list_is_always_what_a_fresh_read_gives(tmp_path, monkeypatch, remembered):
    monkeypatch.setattr(changes, "MOST", remembered)
    with closing(Catalog(tmp_path / "catalog.sqlite")) as catalog:
        store = catalog.documents
        catalog.users.ensure("ada")
        papers, other = (catalog.collections.ensure("ada", name) for name in ("Papers", "Other"))
        still, pack = (
            store.find(store.put(papers, name, name, 1).document_id) for name in ("m.txt", "p.zip")
        )
        first = store.listed(papers)
        for change in (
            lambda: store.put(papers, "a.txt", "a", 1),
            lambda: store.adopt(pack.content_id, pack.id, {"x.txt": ("x", 1), "y.txt": ("y", 1)}),
            lambda: catalog.contents.advance(pack.content_id, "queued", "ready", passages=1),
            lambda: store.rename(pack.id, "b.zip"),
            lambda: store.put(papers, "b.zip", "newer", 1),
            lambda: catalog.contents.advance(pack.content_id, "ready", "ready", pages=7),  # the earlier one
            lambda: store.correct(pack.id, lambda _: "{}"),
            lambda: store.delete(pack.id),
        ):
            before = store.listed(papers)
            change()
            assert before != store.listed(papers) == DocumentStore(catalog.database).listed(papers)
        if remembered > 1:
            before = store.listed(papers)
            store.put(other, "a.txt", "a", 1)
            assert store.listed(papers) is before and before[-1] is first[0]
        catalog.collections.rename(papers, "Letters")
        assert store.listed(papers)[-1] == still._replace(collection="Letters")
        catalog.collections.delete(papers)
        store.forget_listings()
        assert "m.txt" not in str(vars(store))


def test_a_file_that_becomes_outdated_is_counted_after_none_was(tmp_path):
    recipe = Recipe(2, "1/500", "small")
    with closing(Catalog(tmp_path / "catalog.sqlite")) as catalog:
        catalog.users.ensure("ada")
        papers = catalog.collections.ensure("ada", "Papers")
        content = catalog.documents.find(
            catalog.documents.put(papers, "a.txt", "a", 1).document_id
        ).content_id
        counts = [catalog.contents.count_outdated(None, recipe)]
        for was, made_by in (("queued", recipe._replace(reader_version=1)), ("ready", recipe)):
            catalog.contents.advance(content, was, "ready", **made_by._asdict())
            counts += [catalog.contents.count_outdated(None, recipe) for _ in range(2)]
        assert counts == [0, 1, 1, 0, 0]
