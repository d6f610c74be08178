"""How likely a sentence is to answer. `python -m benchmarks.quotes --fit` gives the weights."""

from typing import NamedTuple


class Signals(NamedTuple):
    margin: float  # the reader's
    margin_behind: float  # the best sentence's
    fit: float  # the cross-encoder's logit, or what stands in for it
    fit_behind: float
    place: float  # of its passage in the search
    strength: float  # of the search
    in_sentence: float  # the share of the question's words
    rare_in_sentence: float
    in_two: float  # with the sentence before it
    in_passage: float
    unknown: float  # the share that none of the passages has
    name_missing: float  # from its passage
    number_missing: float
    negation_missing: float
    question_length: float
    sentence_length: float


class Weights(NamedTuple):
    choice: Signals  # among a question's sentences
    belief: Signals  # that the chosen one answers
    line: float

    def rank(self, signals: Signals) -> float:
        return _sum(self.choice, signals)

    def odds(self, signals: Signals) -> float:
        """A logit, from the line at which it is given as an answer."""
        return _sum(self.belief, signals) - self.line


def _sum(weights: Signals, signals: Signals) -> float:
    return sum(weight * signal for weight, signal in zip(weights, signals, strict=True))


# fmt: off
# For a question that a few words answer
SPAN = Weights(
    Signals(0.13, -0.13, 0.08, -0.08, -0.72, 0, -1.3, 0.66,
            1.53, 3.59, 0, -1.07, -0.12, 0.3, 0, 0.12),
    Signals(0.15, -0.09, 0, -0.11, -1.83, 0, 0.23, 0.22,
            0.17, 0, -1.24, -0.81, -1.82, -0.27, -0.75, 0.4),
    -0.575,
)
# How to, yes or no, and keywords
SENTENCE = Weights(
    Signals(0.06, -0.06, 0.11, -0.11, -0.11, 0, 0.93, 0.57,
            1.62, 2.27, 0, 0, 0, 0, 0, 0.35),
    Signals(0.04, -0.06, 0.03, -0.11, 0, 4.12, 0, 0.2,
            0, 1.41, -0.73, 0, 0, 0, 1.04, -0.63),
    -0.546,
)
# Without the reader
UNREAD = Weights(
    Signals(0, 0, 0.21, -0.21, -0.39, 0, -0.11, 0.57,
            2, 0.75, 0, -2.74, -1.23, -0.65, 0, 0.38),
    Signals(0, 0, 0.06, -0.52, -0.02, 2.2, 0.64, 0.16,
            0, 0, -0.99, -1.08, -3.48, -3.72, 0.39, -0.3),
    -0.814,
)
# In another language than English
FOREIGN = Weights(
    Signals(0, 0, 0.13, -0.13, 0.35, 0, -0.27, 3.86,
            4.98, 0.28, 0, 0.02, -2.07, 0, 0, -0.14),
    Signals(0, 0, 0.17, -0.04, -1.12, 5.45, 1.57, 2.06,
            2.87, 1.71, -1.96, -0.34, -1.21, 0, 0.58, -0.19),
    4.959,
)
# The question in one language and the text in another
ACROSS = Weights(
    Signals(0, 0, 0.16, -0.16, -1.44, 0, 4.89, 1.26,
            -1.08, 2.03, 0, -0.09, -0.25, 0, 0, -0.28),
    Signals(0, 0, 0.15, -0.06, -1.06, 3.49, 1.46, 0.08,
            1.46, 1.72, -1.35, -0.4, 0, 0, 0.09, 0.04),
    1.863,
)
# fmt: on
