"""Remembers which terms each content defines, since one search asks it of many."""

import threading
from collections.abc import Collection

from rag.retrieval.definitions import Vocabulary, vocabulary_of
from rag.retrieval.provisions import whole_text
from storage.passages import PassageStore


class Vocabularies:
    def __init__(self, passages: PassageStore) -> None:
        self._passages = passages
        self._known: dict[int, Vocabulary] = {}
        self._forgetting = threading.Lock()

    def of(self, content_id: int) -> Vocabulary:
        known = self._known  # if the content changes meanwhile, the result goes into the discarded one
        if content_id not in known:
            known[content_id] = vocabulary_of(whole_text(self._passages.texts(content_id)))
        return known[content_id]

    def forget(self, content_ids: Collection[int] | None) -> None:
        """None is all of them."""
        with self._forgetting:
            kept = {} if content_ids is None else self._known.copy()
            for content_id in content_ids or ():
                kept.pop(content_id, None)
            self._known = kept
