"""A data folder that holds a large made-up archive. Embedding it for real would take hours."""

import hashlib
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate, islice
from pathlib import Path

from sqlalchemy import Connection, func, insert, literal, select

from benchmarks.speed.synthetic import MadeUp, Writer
from rag.library.about.recognise import ABOUT_VERSION
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.indexer import Indexer, vector_key
from rag.library.ingestion.languages import FOREIGN
from rag.library.ingestion.pipeline import chunker_version
from rag.models.encoders.embedder import Embedder
from rag.models.encoders.loader import Encoders
from rag.reading import READER_VERSION
from rag.reading.blocks import BLOCK_SEPARATOR, Block, Reading
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage import pairing, schema
from storage.catalog import Catalog
from storage.contents import Recipe
from storage.database import new_id, now
from storage.folder import DataFolder
from storage.index.embedded import EmbeddedIndex

ARCHIVE, SMALL = "Archive", "Small"  # the collections
SMALL_DOCUMENTS = 20  # which are in both
DOCUMENTS_A_TURN = 1000


def build(
    root: Path, passages: int, documents: int, words: Sequence[str], embedder: Embedder | None = None
) -> None:
    """The catalog and the originals. The first server to open the folder makes its index."""
    settings = Settings(cache_dir=Settings.from_env().cache_dir)
    embedder = embedder or Encoders(settings).embedder()
    recipe = Recipe(READER_VERSION, chunker_version(embedder, Chunking.of(settings)), embedder.identity)
    made = Writer(words, embedder, passages).documents(documents, passages)
    folder = DataFolder(root.with_name(f"{root.name}.unfinished"))
    shutil.rmtree(folder.root, ignore_errors=True)
    folder.originals.mkdir(parents=True)
    with closing(Catalog(folder.catalog)) as catalog:
        catalog.users.ensure(LOCAL_USER.id)
        pairing.pair(folder, catalog, LOCAL_USER.id, on_server=False)
        archive, small = (catalog.collections.ensure(LOCAL_USER.id, name) for name in (ARCHIVE, SMALL))
        while some := list(islice(made, DOCUMENTS_A_TURN)):
            with catalog.database.write() as sql:
                sql.exec_driver_sql("PRAGMA cache_size=-200000")
                _insert(sql, some, archive, folder.originals, recipe)
        with catalog.database.write() as sql:
            rows = schema.documents.c
            spread = rows.content_id % max(documents // SMALL_DOCUMENTS, 1) == 0
            same = rows.name, rows.content_id, rows.unpacked, rows.added_at
            copies = select(func.printf("%032x", rows.content_id), literal(small), *same).where(spread)
            sql.execute(insert(schema.documents).from_select([rows.id, rows.collection_id, *same], copies))
    folder.root.rename(root)


@contextmanager
def indexed(root: Path) -> Iterator[EmbeddedIndex]:
    """Its index, once that has all its graphs. The first time, this takes minutes for a million passages."""
    settings, folder = Settings(cache_dir=Settings.from_env().cache_dir), DataFolder(root)
    with (
        closing(Catalog(folder.catalog)) as catalog,
        closing(Indexer(settings, folder.index, catalog, Encoders(settings))) as indexer,
    ):
        index = indexer.index()
        assert isinstance(index, EmbeddedIndex)
        while not index.settled:
            time.sleep(0.2)
        yield index


def _insert(sql: Connection, some: list[MadeUp], collection: str, originals: Path, recipe: Recipe) -> None:
    content_id = sql.scalar(select(func.max(schema.contents.c.id))) or 0
    passage_id = sql.scalar(select(func.max(schema.passages.c.id))) or 0
    contents, readings, derived, documents, passages, vectors = [], [], [], [], [], []
    for name, about, texts, matrix in some:
        content_id += 1
        data, of = "\n\n".join(texts).encode(), {"content_id": content_id}
        sha256 = hashlib.sha256(data).hexdigest()
        (originals / sha256).write_bytes(data)
        contents.append(
            {"id": content_id, "sha256": sha256, "size": len(data), "passages": len(texts)}
            | {"about": about.model_dump_json(exclude_defaults=True)}
        )
        readings.append(of | {"reading": Reading([Block(text) for text in texts]).to_json()})
        derived.append(of)
        documents.append(of | {"id": new_id(), "name": name})
        starts = accumulate((len(text) + len(BLOCK_SEPARATOR) for text in texts), initial=0)
        for position, (start, text, vector) in enumerate(zip(starts, texts, matrix, strict=False)):
            passage_id += 1
            passages.append((passage_id, content_id, position, start, start + len(text), text))
            vectors.append((passage_id, vector_key(recipe.embedder, text), vector.tobytes()))
    ready = {"status": "ready", "warnings": [], "pages": 0, "about_version": ABOUT_VERSION}
    sql.execute(insert(schema.contents).values(**ready, **recipe._asdict()), contents)
    sql.execute(insert(schema.readings), readings)
    sql.execute(insert(schema.derived).values(key=FOREIGN, value="[]"), derived)
    placed = insert(schema.documents).values(collection_id=collection, unpacked=False, added_at=now())
    sql.execute(placed, documents)
    sql.exec_driver_sql(
        'INSERT INTO passages (id, content_id, position, start, "end", text, pages, section, context) '
        "VALUES (?, ?, ?, ?, ?, ?, '[]', '', '')",
        passages,
    )
    sql.exec_driver_sql("INSERT INTO vectors (passage_id, key, vector) VALUES (?, ?, ?)", vectors)
