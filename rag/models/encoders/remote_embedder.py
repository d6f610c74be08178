"""An embedder on a server: Ollama's or OpenAI's."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import PrivateAttr

from rag.models.encoders.embedder import Embedder
from rag.models.encoders.errors import EmbedderDown
from rag.models.encoders.folder import E5_NAME, E5_PREFIXES
from rag.models.encoders.remote import PASSAGES_SECONDS, QUESTION_SECONDS, RemoteFacts, RemoteModel
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.tokenizer import well_formed
from rag.text.tokens import count_tokens, cut_to_tokens
from storage.database import batches

BATCH = 16  # a question waits behind one request at most
SPECIAL_TOKENS = 2
# For questions and for passages. These models were trained with them, and no server adds them.
PREFIXES = {
    re.compile("nomic-embed", re.IGNORECASE): ("search_query: ", "search_document: "),
    E5_NAME: E5_PREFIXES,
}


class RemoteEmbedder(Embedder):
    _remote: RemoteModel = PrivateAttr()
    _scheduler: Scheduler = PrivateAttr()
    _prefixes: tuple[str, str] = PrivateAttr()

    @classmethod
    def load(cls, remote: RemoteModel, folder: Path, scheduler: Scheduler) -> "RemoteEmbedder":
        facts = _facts(remote, folder)
        prefixes = next((pair for name, pair in PREFIXES.items() if name.search(remote.name)), ("", ""))
        embedder = cls(
            model_name=remote.setting,
            embed_batch_size=256,
            identity=f"{facts.version}:{facts.dimension}:{prefixes[1]}",
            dimension=facts.dimension,
            max_tokens=facts.window - SPECIAL_TOKENS - count_tokens(prefixes[1]),
            english_only=False,  # a server does not say
        )
        embedder._remote, embedder._scheduler, embedder._prefixes = remote, scheduler, prefixes
        return embedder

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """An estimate, on the high side."""
        return [count_tokens(text) for text in texts]

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        rows: list[np.ndarray] = []
        for some in batches(texts, BATCH):
            self._scheduler.give_way()
            rows.extend(self._embed(self._prefixes[1], some, PASSAGES_SECONDS))
        return self._matrix(rows)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(self._prefixes[0], texts, QUESTION_SECONDS) if texts else self._matrix([])

    def _embed(self, prefix: str, texts: Sequence[str], seconds: float) -> np.ndarray:
        fitted = [prefix + cut_to_tokens(well_formed(text), self.max_tokens) for text in texts]
        vectors = self._remote.embed(fitted, seconds)
        if vectors.shape[1] != self.dimension:
            raise EmbedderDown(
                f"The embedder {self.model_name} now gives {vectors.shape[1]} numbers for a text, not "
                f"{self.dimension}. Restart Footnote, and run `rag reindex`."
            )
        return vectors


def _facts(remote: RemoteModel, folder: Path) -> RemoteFacts:
    """The last ones heard, if the server is down: the index then opens, and files are still read."""
    file = folder / f"embedder-{hashlib.sha256(remote.setting.encode()).hexdigest()[:12]}.json"
    try:
        facts = remote.describe()
    except EmbedderDown as down:
        try:
            return RemoteFacts(**json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise down from None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(json.dumps(asdict(facts)))
    return facts
