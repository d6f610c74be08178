"""Works out what the documents of the large collections go by, which the first question would wait for."""

from collections.abc import Callable

from rag.library.about.corrections import corrected
from rag.retrieval.holdings import content_names
from rag.tools.focus.entries import Entries
from rag.tools.focus.profiles import profile_of
from storage.catalog import Catalog

LARGE = 500  # documents
MOST = 4  # collections


def prepare_names(catalog: Catalog, give_way: Callable[[], None]) -> None:
    for collection_id in catalog.collections.largest(LARGE, MOST):
        for record in catalog.documents.listed(collection_id):
            give_way()
            profile_of(record.name, corrected(record.found_about, record.corrections))
        records = catalog.documents.listed(collection_id)
        Entries(records)
        content_names(records)
