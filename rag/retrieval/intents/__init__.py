"""Tells what kind of request a message is, and which of its words say what it is about.

A linear model on its words and a small network on the embedder's tokens vote. Their weights are shipped:
`python -m benchmarks.intents --fit` writes them.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

import numpy as np

from rag.errors import Unavailable
from rag.models.encoders.loader import Encoders
from rag.retrieval.intents import features

if TYPE_CHECKING:
    from rag.models.encoders.embedder import LocalEmbedder

Reach = Literal[
    "lookup",  # one fact or clause, for which a few passages will do
    "broad",  # needs much of a document: explain, draft, list every one, assess
    "across",  # about each of several documents, or which of them
]
Kind = Literal[
    Reach,
    "compare",  # the same points from each of several documents
    "compute",  # a total, count or ranking of rows
    "summary",
    "outline",
    "catalog",
    "shorter",  # these four ask for the last answer in another form
    "as_list",
    "as_table",
    "reword",
    "hello",
    "thanks",  # or any other acknowledgement
    "bye",
    "cards",  # to study from, or a quiz
]
Survey = Literal[
    "",
    "mentions",  # which documents have certain words, or how many
    "inventory",  # which documents there are of a kind or a name, or how many
    "tally",  # ranks, counts or lists by what many documents say
]
SURVEYS: tuple[Survey, ...] = get_args(Survey)
KINDS: tuple[Kind, ...] = get_args(Kind)[:-1]  # cards have a vote of their own
SEARCHED: tuple[Kind, ...] = get_args(Reach)
REWORK: tuple[Kind, ...] = ("shorter", "as_list", "as_table", "reword")
SMALL_TALK: tuple[Kind, ...] = ("hello", "thanks", "bye")
LANGUAGES = ("en", "de", "es", "fr", "zh", "other")
OUTSIDE, SUBJECT, POINT = range(3)  # what a word is part of

WEIGHTS = Path(__file__).with_name("weights.npz")
PROBE = "Which embedder is this?"
LONGEST = 400  # characters; a longer message is searched for
SURE = 0.4  # the probability that any way but search needs
SURE_OF_SMALL_TALK = 0.6  # which leaves a question unanswered, if it is one
SURE_OF_CARDS = 0.7
SURE_OF_SURVEY = 0.7
CERTAIN = 0.97
SURE_OF_WRITING = 0.9  # if it looks like another kind, since without a model it then gets no answer
REMEMBERED = 1024

_REACH: dict[Kind, Reach] = {"compare": "across", "catalog": "across", "summary": "broad", "outline": "broad"}
_SEVERAL = frozenset(["each", "every", "both", "all", "these"])


@dataclass(frozen=True)
class Intent:
    kind: Kind
    reach: Reach  # how much a search must read for it, whatever its kind
    language: str = "en"  # one of LANGUAGES
    subject: str = ""  # the words for what is to be summarised, outlined, studied or compared
    points: tuple[str, ...] = ()  # of a comparison
    needs_writing: bool = False  # or an opinion: to explain, draft, translate or assess. Quotes cannot do it
    survey: Survey = ""  # it has a vote of its own, and goes with any kind
    sought: str = ""  # the words that are to be mentioned


class Intents:
    def __init__(self, encoders: Encoders | None) -> None:
        self._encoders = encoders
        self._is_known: bool | None = None
        self._read = lru_cache(REMEMBERED)(self._classify)

    def of(self, text: str) -> Intent:
        """It may run the embedder, so call it off the event loop. Asking again is free."""
        return self._read(text[: LONGEST + 1], self.embedder() is not None)

    def _classify(self, text: str, by_meaning: bool) -> Intent:
        return classify(text, self.embedder() if by_meaning else None)

    def embedder(self) -> "LocalEmbedder | None":
        """Only the one that the weights were fitted to. With any other, the words decide alone."""
        if self._encoders is None or self._encoders.embeds_on_a_server:
            return None
        try:
            embedder = cast("LocalEmbedder", self._encoders.get("embedder", download=False))
        except Unavailable:  # the search will say why
            return None
        if self._is_known is None:  # by what it does, since a copy in a folder has another name
            found, known = embedder.embed_queries([PROBE])[0], weights()["probe"]
            self._is_known = found.shape == known.shape and bool(found @ known > 0.95)
        return embedder if self._is_known else None


@cache
def weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in stored.items()}


def classify(text: str, embedder: "LocalEmbedder | None") -> Intent:
    fitted, states = weights(), embedder.token_states(text) if embedder else None
    buckets, values = features.of_request(text)

    def voted(words: str, detectors: str, meaning: str) -> np.ndarray:
        scores = values @ fitted[words][buckets]
        if states is not None:
            # Each detector gives its strongest token, so the subject's words do not drown the asking ones.
            scores = (scores + (states @ fitted[detectors]).max(axis=0).clip(0) @ fitted[meaning]) / 2
        return softmax(scores)

    chances = dict(zip(KINDS, voted("kinds", "detectors", "meaning"), strict=True))
    kind = max(KINDS, key=chances.__getitem__)
    alike = next((group for group in (REWORK, SMALL_TALK) if kind in group), (kind,))
    reaches: dict[Reach, float] = dict.fromkeys(get_args(Reach), 0.0)
    for each, chance in chances.items():
        reaches[_reach(each)] += chance
    needed = SURE
    if kind in SMALL_TALK:  # any word on its own, such as "comet", looks much like it
        is_familiar = np.isin(features.plain_words(text), fitted["small_talk"]).any()
        needed = SURE_OF_SMALL_TALK if is_familiar else CERTAIN
    is_sure = sum(map(chances.__getitem__, alike)) >= needed
    if kind in SEARCHED or len(text) > LONGEST or not is_sure:
        kind = max(reaches, key=reaches.__getitem__)
    writing = voted("writing", "writing_detectors", "writing_meaning")[1]
    writes = bool(writing >= (0.5 if kind in ("broad", "reword") else SURE_OF_WRITING))
    language = LANGUAGES[np.argmax(values @ fitted["languages"][buckets])]
    if len(text) <= LONGEST and voted("cards", "cards_detectors", "cards_meaning")[1] >= SURE_OF_CARDS:
        return Intent("cards", "broad", language, slots(text, "studied", embedder)[0], needs_writing=True)
    if kind not in ("summary", "outline", "compare"):
        ways = voted("surveys", "surveys_detectors", "surveys_meaning")
        is_survey = len(text) <= LONGEST and 1 - ways[0] >= SURE_OF_SURVEY
        survey = SURVEYS[1 + np.argmax(ways[1:])] if is_survey else ""
        sought = slots(text, "sought", embedder)[0] if survey == "mentions" else ""
        return Intent(kind, _reach(kind), language, needs_writing=writes, survey=survey, sought=sought)
    subject, points = slots(text, "comparisons" if kind == "compare" else "subjects", embedder)
    is_several = kind == "summary" and not _SEVERAL.isdisjoint(subject.lower().split()[:1])
    return Intent(kind, "across" if is_several else _reach(kind), language, subject, points, writes)


def slots(
    text: str, model: str = "subjects", embedder: "LocalEmbedder | None" = None
) -> tuple[str, tuple[str, ...]]:
    """The subject and the points of a request for a summary, an outline or a comparison."""
    words = features.words_of(text[:LONGEST])
    said = [word[0] for word in words]
    scores = [values @ weights()[model][buckets] for buckets, values in features.of_each_word(said)]
    if embedder and words:
        by_meaning = features.word_states(embedder, said) @ weights()[f"{model}_meaning"]
        scores = [(own + other) / 2 for own, other in zip(scores, by_meaning, strict=True)]
    chances = list(map(softmax, scores))
    # The subject is one stretch, which may pass over a doubtful word.
    sums = np.cumsum([0, *(each[SUBJECT] - 0.5 for each in chances)])
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = int(np.argmin(sums[: end + 1]))
    if model == "comparisons" and said[start:end] == ["the"]:  # "Compare the prices" names no documents
        end = start
    is_point = [np.argmax(each) == POINT and not start <= place < end for place, each in enumerate(chances)]
    for place in range(1, len(words) - 1):  # "term of notice" is one point
        if is_point[place - 1] and is_point[place + 1] and said[place] in ("of", "per", "for", "to"):
            is_point[place] = True
    runs = (list(run) for inside, run in groupby(range(len(words)), is_point.__getitem__) if inside)
    points = tuple(text[words[run[0]].start() : words[run[-1]].end()] for run in runs)
    return text[words[start].start() : words[end - 1].end()] if start < end else "", points


def _reach(kind: Kind) -> Reach:
    return next((each for each in get_args(Reach) if each == kind), _REACH.get(kind, "lookup"))


def softmax(scores: np.ndarray) -> np.ndarray:
    raised = np.exp(scores - scores.max())
    return raised / raised.sum()
