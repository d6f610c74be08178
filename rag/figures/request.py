"""What is to be computed: a question, or a follow-up with what it leaves to the questions before it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rag.figures.operations import EARLIER, LOOK_UP, PERCENT, PROSE, Operation, fitted, operation_of
from rag.figures.words import has_split_year, is_year, words_of, years_of
from rag.retrieval.follow_ups import earlier_questions, leans_on_history
from rag.text.words import FUNCTION_WORDS, stems
from rag.types import Turn

LONGEST = 600  # characters
_SENTENCE_END = re.compile(r"(?<=[a-z)]{3}[.:]) (?=[A-Z])|(?<=\?) ")
_CAPITALISED = re.compile(r"(?<= )[A-Z]\w*+(?!['’]s)")
OWNER = re.compile(r"\b([A-Z]\w{1,30})['’]s\b")
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5} | {str(each): each for each in range(2, 11)}


@dataclass(frozen=True)
class Request:
    words: tuple[str, ...]  # that name what it is about
    operation: Operation
    chance: float  # of that operation
    years: tuple[int, ...] = ()
    is_span: bool = False  # the years between are meant too
    count: int = 0  # of years, as in "the three-year average"
    back: int = 0  # years before the latest, if it gives none
    is_settled: bool = False  # the operation comes from a follow-up, and not from `words`
    rest: str = ""  # the sentences beside the question
    capitalised: Collection[str] = ()
    seen: tuple[int, ...] = ()  # the years of the question before
    is_split: bool = False  # its years are written as 2023/24

    @property
    def text(self) -> str:
        years = (f"{year - 1}/{year % 100:02}" if self.is_split else str(year) for year in self.years)
        return " ".join([*(word for word in self.words if not is_year(word)), *years])

    def unexplained(self, named: Collection[int] = ()) -> list[int]:
        """The places of the words that neither ask for arithmetic nor give a period."""
        words, asking = self.words, fitted().asking
        return [
            at
            for at, (word, stem) in enumerate(zip(words, stems(list(words)), strict=True))
            if not (at in named or word in FUNCTION_WORDS or is_year(word) or stem in asking)
            and not (word in _COUNTS | {"1": 1} and "".join(words[at + 1 : at + 2])[:4] in ("year", "deci"))
        ]


def request_of(
    text: str, history: Sequence[Turn] = (), names: Callable[[str], Sequence[str]] = lambda text: ()
) -> Request:
    """`names` gives the words of a question that only say which documents it means."""
    chain = [text]
    for earlier in earlier_questions(history):
        if not leans_on_history(chain[0]) and _read(chain[0], names).unexplained():
            break
        chain.insert(0, earlier)
    request = _read(chain[0], names)
    for each in chain[1:]:
        new = _read(each, names)
        request = replace(_followed(request, new), is_split=new.is_split if new.years else request.is_split)
    return request


def _read(text: str, names: Callable[[str], Sequence[str]]) -> Request:
    sentences = _SENTENCE_END.split(text[:LONGEST])
    asked = next((each for each in sentences if each.endswith("?")), sentences[0])
    idle = {word for name in names(text) for word in words_of(name) if not is_year(word)}
    plain = OWNER.sub(lambda owner: "the" if owner[1].lower() in idle else owner[0], asked)
    words = tuple(word for word in words_of(plain) if word not in idle)
    years = years_of(words)
    between = words[words.index(str(years[0])) : words.index(str(years[1]))] if len(years) == 2 else ()
    is_span = bool(between) and ("and" not in between or "between" in words)
    pairs = pairwise(words)
    count = next((_COUNTS[one] for one, other in pairs if one in _COUNTS and other.startswith("year")), 0)
    operation, chance = (PROSE, 1.0) if len(text) > LONGEST else operation_of(words)
    request = Request(words, operation, chance, tuple(years), is_span, count, rest=text.replace(asked, ""))
    capitalised = words_of(" ".join(_CAPITALISED.findall(asked)))
    return replace(request, capitalised=capitalised, is_split=has_split_year(asked))


def _followed(before: Request, new: Request) -> Request:
    years, operation = before.years, new.operation
    if operation == PROSE and new.chance > 0.6 and new.words not in ((), ("and",)):
        return new
    if new.unexplained():  # another row, for which the rest holds
        if operation in (LOOK_UP, PROSE):
            kept = before.operation
            new = replace(new, operation=kept, chance=before.chance, is_settled=kept != LOOK_UP)
        elif operation.inner in ("share", "ratio") and new.words[0] in ("and", "as", "what"):
            new = replace(new, words=(*before.words, *new.words), is_settled=True)
        return new if new.years else replace(new, years=years, is_span=before.is_span)
    if operation == EARLIER:
        return replace(before, years=tuple(x - 1 for x in years), back=before.back + 1, seen=years)
    if operation in (LOOK_UP, PROSE):
        return replace(before, years=new.years or years, is_span=new.is_span, seen=years, back=0)
    if before.operation == LOOK_UP and len(years) == 1:  # two look-ups, and then what lies between them
        years = tuple(sorted({*years, *before.seen}))
    if operation == PERCENT:
        is_change = before.operation.outer in ("change", "growth") or len(years) == 2
        operation = Operation("growth") if is_change else Operation("", "share")
    if len(new.years) == len(years) == 1 and operation.outer:
        years = tuple(sorted({*years, *new.years}))
    else:
        years = new.years or years
    settled = replace(before, operation=operation, chance=new.chance, is_settled=True, count=new.count)
    return replace(settled, years=years, is_span=new.is_span or before.is_span)
