"""Which way answers a question."""

from collections.abc import Sequence

from rag.chat.asking import Asking, Steps, Way
from rag.chat.ways.comparing import Comparing
from rag.chat.ways.listing import Listing
from rag.chat.ways.outlining import Outlining
from rag.chat.ways.reworking import Reworking
from rag.chat.ways.searching import Searching
from rag.chat.ways.summarising import Summarising
from rag.chat.ways.tabulating import Tabulating
from rag.errors import InvalidInput
from rag.library.documents import Library
from rag.library.ingestion.indexer import Indexer
from rag.retrieval.search import Search
from rag.settings import Settings
from storage.derived import DerivedStore


def ways_of_answering(
    settings: Settings, library: Library, search: Search, indexer: Indexer, derived: DerivedStore
) -> list[Way]:
    """The choosiest first. The last takes any question."""
    return [
        Reworking(search),
        Listing(library),
        Outlining(library),
        Summarising(library, derived),
        Tabulating(library, indexer),
        Comparing(search),
        Searching(settings, search),
    ]


def choose_way(ways: Sequence[Way], asking: Asking) -> Steps:
    """The first that takes the question, unless the user has chosen one."""
    chosen = asking.question.route
    for way in ways:
        if chosen in (None, way.route) and (steps := way.take(asking, insist=chosen is not None)):
            asking.draft.route = way.route
            return steps
    raise InvalidInput(f"The route “{chosen}” cannot answer this question.")
