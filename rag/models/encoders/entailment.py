"""A cross-encoder that says whether a premise entails a claim."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rag.models.encoders import folder as model_folder
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel
from rag.models.encoders.tokenizer import PIECES_SUFFIX, PieceTokenizer, TextTokenizer


class Inference(NamedTuple):
    """Log-probabilities."""

    entailment: float
    neutral: float
    contradiction: float


class Entailment:
    def __init__(self, model: PreparedModel, scheduler: Scheduler) -> None:
        labels = model_folder.read_json(model.folder, "config.json").get("id2label") or {}
        places = {label.lower(): int(place) for place, label in labels.items()}
        if set(places) != set(Inference._fields):
            raise ValueError("its labels are not entailment, neutral and contradiction")
        self._order = [places[label] for label in Inference._fields]
        window, vocabulary = model_folder.window(model.folder), model.graph.with_suffix(PIECES_SUFFIX)
        self._tokenizer = (
            PieceTokenizer(vocabulary, window)
            if vocabulary.is_file()
            else TextTokenizer(model.folder / "tokenizer.json", window)
        )
        self._session = model.session()
        self._scheduler = scheduler
        self.english_only = self._tokenizer.english_only

    def infer(self, premise_and_claim: Sequence[tuple[str, str]]) -> list[Inference]:
        # One thread: the language model may be writing the next sentence on the other cores.
        return self._scheduler.run_now(lambda pair: self._infer(*pair), premise_and_claim, threads=1)

    def _infer(self, premise: str, claim: str) -> Inference:
        logits = self._session.run(self._tokenizer.encode(premise, claim))[self._order]
        return Inference(*(logits - np.logaddexp.reduce(logits)).tolist())


ROLE = ModelRole("checker", "check_model", Entailment, classify=True, when_off="answers without it", place=30)
