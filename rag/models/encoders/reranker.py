"""A cross-encoder that reads a query and a passage together."""

from collections.abc import Sequence
from functools import partial

from rag.models.encoders import folder as model_folder
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel
from rag.models.encoders.tokenizer import TextTokenizer


class Reranker:
    def __init__(self, model: PreparedModel, scheduler: Scheduler) -> None:
        self._tokenizer = TextTokenizer(model.folder / "tokenizer.json", model_folder.window(model.folder))
        self._session = model.session()
        self._scheduler = scheduler
        self.english_only = self._tokenizer.english_only
        outputs = self._session.run(self._tokenizer.encode("query", "passage")).size
        if outputs != 1:
            raise ValueError(f"it gives {outputs} numbers for a passage, where a reranker gives one")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """One logit for each text; higher is more relevant."""
        return self._scheduler.run_now(partial(self._score, query), texts)

    def _score(self, query: str, text: str) -> float:
        return float(self._session.run(self._tokenizer.encode(query, text)).item())


ROLE = ModelRole(
    "reranker", "rerank_model", Reranker, classify=True, when_off="searches without it", place=20
)
