"""Reads what rows are asked for, and in which order: "not under US law", "expires first"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from rag.chat.tabulating.columns import AUXILIARY, HAVE, Predicate, column_for, named, place_of, points_in
from rag.chat.tabulating.layout import Line, stands
from rag.chat.tabulating.measures import Measure, measure_in, measure_of
from rag.chat.tabulating.places import Place, lies_in, places_in
from rag.grids.finding_amounts import amounts_in
from rag.grids.types import Cell
from rag.text.keywords import terms
from rag.text.words import FUNCTION_WORDS
from rag.tools.quotes.clauses import topics_in
from rag.types import Column, ColumnType

Test = Callable[[Cell], bool | None]  # of a filled cell. None: it cannot be judged

_VALUES: tuple[ColumnType, ...] = ("text", "number", "money", "choice")
_LAW = "governing law"
_OF_LAW = set(terms("law laws legal govern governed jurisdiction"))
_AROUND_A_PLACE = _OF_LAW | set(
    terms("under use choose apply subject state country foreign domestic ones non not outside inside other")
)
_NOT = re.compile(
    r"^(?:(?P<verb>[a-z]{2,6}?)(?: ?not|n['’]?t| never| no(?= ))|not|never|no|without|lacks?|lacking"
    r"|(?:are |is )?missing|(?:are |is )?silent (?:on|about)) ",
    re.IGNORECASE,
)
_NOT_THERE = re.compile(r"\b(?:non|outside|other than|not)\b", re.IGNORECASE)
_DATED = re.compile(
    r"\b(?:(?P<how>on or before|on or after|before|earlier than|after|later than|past|beyond|by|until|since"
    r"|in|on|during) )(?:the end of )?(?P<when>[\w ,./-]{0,30}(?:19|20)\d\d[\d-]{0,6})$"
    r"|\b(?:(?P<how2>before|after|by) )?(?:the end of )?(?P<year>this|next|last) year$",
    re.IGNORECASE,
)
_SIZED = re.compile(
    r"\b(?:(?P<above>(?:more|longer|higher|greater|larger|bigger) than|over|above|exceed(?:s|ing)?)"
    r"|(?P<below>(?:less|fewer|shorter|lower|smaller|cheaper) than|under|below)"
    r"|(?P<least>at least)|(?P<most>at most|up to|within)|(?P<between>between)) ",
    re.IGNORECASE,
)
_A_SIZE = re.compile(
    r"\W{0,2}(?:[A-Z]{2,3}\W{0,2})?\d|[a-z-]{3,12} (?:day|week|month|year|hundred|thousand|million|per ?cent)"
)
_EXTREME = re.compile(
    r"\b(?:(?P<early>first|earliest|soonest|oldest|earlier|older|sooner)"
    r"|(?P<late>last|latest|newest|most recent(?:ly)?|later|newer|more recent)"
    r"|(?P<low>lowest|smallest|shortest|least|fewest|cheapest|lower|smaller|shorter|cheaper)"
    r"|(?P<high>highest|largest|biggest|longest|greatest|most expensive|most"
    r"|higher|larger|bigger|longer))\b(?! than)",
    re.IGNORECASE,
)
_DOWNWARD = re.compile(
    r"\b(?:desc(?:ending)?|reversed?|(?:latest|newest|highest|largest|longest|biggest|most recent)(?: first)?"
    r"|high to low)\b",
    re.IGNORECASE,
)
_UPWARD = re.compile(
    r"\b(?:asc(?:ending)?|(?:earliest|oldest|lowest|smallest|shortest|soonest)(?: first)?|low to high)\b",
    re.IGNORECASE,
)
# The date that a verb asks for.
_DATES = {
    "Expiry date": ("expire expiry end terminate run lapse", "On what date does the {} expire?"),
    "Start date": ("start begin commence effect effective", "On what date does the {} take effect?"),
    "Due date": ("due payable", "On what date is payment due?"),
    "Date": ("date dated sign made written issued published sent", "What is the date of the {}?"),
}
_IDLE = FUNCTION_WORDS | HAVE | {"one", "ones", "need", "needs", "require", "requires", "give", "gives"}
# They compare or point, but do not say what is compared.
_NO_POINT = set(
    terms(
        "amount value figure sum number size worth total one row top bottom rest other than between least "
        "most more less fewer over under above below exceed equal exactly around roughly half average first "
        "last big bigger biggest large larger largest small smaller smallest high higher highest low lower "
        "lowest long longer longest short shorter shortest great greater greatest cheap cheaper expensive "
        "early earlier late later old older new newer recent before after max maximum min minimum million "
        "thousand good bad important relevant main"
    )
)
_SUMS = ("amount", "total", "total amount", "value", "size", "number")  # a column of these may be asked for


@dataclass(frozen=True)
class Condition:
    column: int
    words: str  # as the user put it
    test: Test
    verb: str = "do"  # for the reply: "3 of 8 do"
    is_negated: bool = False
    needs_knowledge: bool = False  # so that a model may know better than `test`
    is_measured: bool = False  # it compares dates or amounts


@dataclass(frozen=True)
class Order:
    column: int
    descending: bool
    extreme: str = ""  # "earliest", if only the first row is asked for


@dataclass
class Plan:
    """The table that is asked for. It may begin with the columns and lines of an earlier one."""

    noun: str = "document"
    columns: list[Column] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    kept: int = 0  # so many of the columns are the earlier table's
    is_filtered: bool = False  # the earlier table had more lines
    conditions: list[Condition] = field(default_factory=list)
    needs_all: bool = True  # of the conditions
    order: Order | None = None
    quoted: set[int] = field(default_factory=set)  # the columns that show their quotes
    details: set[int] = field(default_factory=set)  # those that only apply to a row that matches
    is_unclear: bool = False  # the request names nothing that a column could hold

    def add(self, column: Column) -> int:
        wanted = column.name.casefold(), column.type
        same = (at for at, each in enumerate(self.columns) if (each.name.casefold(), each.type) == wanted)
        if (place := next(same, None)) is not None:
            return place
        taken = {each.name.casefold() for each in self.columns}
        names = (f"{column.name} {n}" if n > 1 else column.name for n in range(1, len(taken) + 2))
        name = next(each for each in names if each.casefold() not in taken)
        self.columns.append(column.model_copy(update={"name": name}))
        return len(self.columns) - 1

    def add_points(self, said: Sequence[str]) -> list[int]:
        points = points_in(said)
        self.is_unclear |= bool(self.kept) and any(
            _is_pointless(x) and x.lower() not in _SUMS for x in points
        )
        return [self.add(column_for(each, self.noun)) for each in points]

    def select(self, words: str, verb: str = "", is_negated: bool = False) -> None:
        """Adds the conditions that the words set, and any column that they need."""
        if negation := _NOT.match(words):
            said = (negation["verb"] or "").lower()
            said = {"ca": "can", "wo": "will"}.get(said, said)
            if said in AUXILIARY | HAVE or not said:
                lacks = not said and not words.lower().startswith(("not", "never"))
                verb, words = "have" if lacks else said or verb, words[negation.end() :]
                is_negated = not is_negated
        pieces = re.split(r",? (?:and|or|nor) ", words)
        topics = [tuple(topics_in(each)) for each in pieces]
        if not all(topics) or len(set(topics)) < len(topics):
            pieces = [words]
        self.needs_all = is_negated or " or " not in words or not pieces[1:]
        for piece in pieces:
            predicate = Predicate.of(piece, verb)
            verb = predicate.verb
            self.conditions.append(self._condition(predicate, is_negated))

    def sort(self, words: str, descending: bool = False) -> None:
        descending = bool(_DOWNWARD.search(words)) or (descending and not _UPWARD.search(words))
        words = _UPWARD.sub("", _DOWNWARD.sub("", words)).strip(" ,()").removesuffix(" order").strip(" ,")
        place = place_of(self.columns, words, ("date",))
        place = place_of(self.columns, words, (*_VALUES, "yes_no")) if place is None else place
        if place is None and self.kept and _is_pointless(words):
            place = self._comparable(lambda _: True)
            self.is_unclear = place is None and words.lower() not in _SUMS
        if place is None:
            column = column_for(words or "date", self.noun)
            place = self._date_column(words) if column.type == "date" else self.add(column)
        self.order = Order(place, descending)

    def pick(self, words: str) -> bool:
        """Whether they ask for the first by some date or amount, which is then the order."""
        if not (found := _EXTREME.search(words)):
            return False
        rest = _topic(f"{words[: found.start()]} {words[found.end() :]}")
        if found["early"] or found["late"]:
            if found.end() < len(words) and not {*terms(rest)} & {*terms("date deadline expiry")}:
                return False  # "have a right of first refusal"
            extreme = "earliest" if found["early"] else "latest"
            self.order = Order(self._date_column(rest), bool(found["late"]), extreme)
            return True
        is_price = "cheap" in found[0].lower() or "expensive" in found[0].lower()
        is_length = found[0].lower().startswith(("long", "short"))
        is_opinion = found[0].lower() in ("most", "least") and Predicate.of(words).verb == "are"
        if is_opinion or re.search(r"\bat (?:least|most)\b|most[ -]favou?red", words, re.IGNORECASE):
            return False
        names = [rest] if rest or not is_price else ["price", "rent", "fee", "cost", "total"]
        place = next((at for x in names if (at := place_of(self.columns, x, _VALUES)) is not None), None)
        if place is None and self.kept and _is_pointless(rest):
            place = self._comparable(lambda x: x.kind != "date" and (x.kind == "time") == is_length)
            if place is None and not (is_length or is_price):
                place = self._comparable(lambda _: True)
            rest = rest if rest.lower() in _SUMS else ""
        if is_length and set(terms(rest)) <= set(terms("run last")):
            rest = "length of the initial term"
        if place is None and not (rest := rest or "price" * is_price):
            return False
        ends = ("shortest", "longest") if is_length else ("lowest", "highest")
        place = self._value_column(rest) if place is None else place
        self.order = Order(place, bool(found["high"]), ends[bool(found["high"])])
        return True

    def _condition(self, predicate: Predicate, is_negated: bool) -> Condition:
        words = predicate.rest
        said = f"{predicate.verb} {'not ' * is_negated}{words}"
        made = self._by_place(words) or self._by_date(words) or self._by_size(words) or self._by_name(words)
        if made:
            place, test = made
            is_computed = getattr(test, "func", None) is _within
            test = partial(_opposite, test) if is_negated else test
            return Condition(place, said, test, predicate.verb, is_negated, not is_computed, is_computed)
        column = predicate.column(self.noun)
        # "Prohibit assignment" is on the topic of "allow assignment", so the words must be the same.
        own = set(terms(words)) - set(terms("clause provision"))
        same = (
            at
            for at, each in enumerate(self.columns)
            if each.type == "yes_no" and own == set(terms(each.name)) - set(terms("clause provision"))
        )
        if (known := next(same, None)) is None:
            self.quoted.add(known := self.add(column))
            self.is_unclear |= _is_pointless(words) or bool(self.kept and predicate.is_a_mere_word)
        verb = "have one" if predicate.verb == "have" and re.match("an? ", words) else predicate.verb
        return Condition(known, said, says("no" if is_negated else "yes"), verb, is_negated)

    def _by_place(self, words: str) -> tuple[int, Test] | None:
        places, rest = places_in(words)
        own = set(terms(rest))
        if not own <= _AROUND_A_PLACE or not (places or "foreign" in rest or "domestic" in rest):
            return None
        place = place_of(self.columns, _LAW, _VALUES)
        if place is None and own & _OF_LAW:
            place = self.add(named(_LAW, f"Which law governs the {self.noun}?", "text"))
        elif place is None:
            place = self._holding(lambda cell: bool(places_in(cell.value or "")[0]))
        test = partial(_lies_in, places)
        return (
            None if place is None else (place, partial(_opposite, test) if _NOT_THERE.search(rest) else test)
        )

    def _by_date(self, words: str) -> tuple[int, Test] | None:
        if not (found := _DATED.search(words)):
            return None
        year = date.today().year + {"next": 1, "last": -1}.get((found["year"] or "").lower(), 0)
        rest = words[: found.start()]
        is_dated = _date_name(rest) or (_is_pointless(rest) and self._comparable(_is_a_date) is not None)
        if not (when := measure_in(found["when"] or str(year), True)) or not is_dated:
            return None
        how = (found["how"] or found["how2"] or "in").lower()
        if how in ("before", "earlier than"):
            bounds = -float("inf"), when.most if "end of" in found[0] else when.least - 1
        elif how in ("after", "later than", "past", "beyond"):
            bounds = when.most + 1, float("inf")
        elif how in ("by", "on or before"):
            bounds = -float("inf"), when.most
        else:
            bounds = when.least, float("inf") if how in ("since", "on or after") else when.most
        place = self._date_column(rest)
        return place, partial(_within, self.columns[place], Measure(*bounds, "date"))

    def _by_size(self, words: str) -> tuple[int, Test] | None:
        found = _SIZED.search(words)
        after = words[found.end() :] if found else ""
        if not (found and _A_SIZE.match(after)):
            return None
        ends = [
            measure_in(each, False) for each in (after.split(" and ", 1) if found["between"] else [after])
        ]
        if not (ends[0] and (size := ends[-1])):
            return None
        tail = re.sub(r"^\S+(?: (?:day|week|month|year)s?['’]?)?", "", after) if size.kind == "time" else ""
        rest = _topic(f"{words[: found.start()]} {'' if found['between'] else tail}")
        place = place_of(self.columns, rest, _VALUES)
        if place is None and _is_pointless(rest):
            place = self._comparable(lambda x: x.kind != "date" and size.kind in ("", x.kind))
            if place is None and size.kind not in ("", "time"):  # to say that the currencies are unlike
                place = self._comparable(lambda x: x.kind not in ("date", "time"))
            if place is None and rest.lower() not in _SUMS:
                return None
        if place is None:
            is_the_term = set(terms(rest)) <= set(terms("run last"))
            place = self._value_column("length of the initial term" if is_the_term else rest)
        step = 1e-6 * bool(found["above"] or found["below"])
        least = (
            ends[0].least + step if found["above"] or found["least"] or found["between"] else -float("inf")
        )
        most = float("inf") if found["above"] or found["least"] else size.most - step
        wanted = Measure(least, most, size.kind, size.per)
        return place, partial(_within, self.columns[place], wanted)

    def _by_name(self, words: str) -> tuple[int, Test] | None:
        """As in "only the ICC ones", if a cell has that name and nothing else is said."""
        wanted = set(terms(rest := _topic(words)))

        def holds(cell: Cell) -> bool:
            return wanted <= set(terms(f"{cell.value} {cell.quote.text if cell.quote else ''}"))

        is_a_name = wanted and all(word[0].isupper() for word in rest.split())
        place = self._holding(holds) if is_a_name else None
        return None if place is None else (place, holds)

    def _holding(self, test: Callable[[Cell], bool]) -> int | None:
        """The column with the most such cells."""
        found = [
            place
            for line in self.lines
            for place, cell in enumerate(line.cells)
            if self.columns[place].type in _VALUES and cell.state == "filled" and test(cell)
        ]
        return max(found, key=found.count, default=None)

    def _comparable(self, fits: Callable[[Measure], bool]) -> int | None:
        """The newest column that holds such values, whatever its type. A name with a number in it is none."""
        for place in reversed(range(self.kept)):
            found, filled = self._measures(place), sum(stands(x.cells[place]) for x in self.lines if x.cells)
            if any(map(fits, found)) and 2 * len(found) >= filled:
                return place
        return None

    def _measures(self, place: int) -> list[Measure]:
        cells = (cell for line in self.lines for cell in line.cells[place : place + 1])
        return [found for cell in cells if (found := measure_of(self.columns[place], cell))]

    def _value_column(self, words: str) -> int:
        place = place_of(self.columns, words, _VALUES)
        return self.add(column_for(words, self.noun)) if place is None else place

    def _date_column(self, words: str) -> int:
        dated = [at for at, each in enumerate(self.columns) if each.type == "date"]
        last = dated[-1] if dated else self._comparable(_is_a_date)
        if last is not None and set(terms(words)) - _NO_POINT <= set(terms("date come")):
            return last
        name = _date_name(words) or ("" if set(terms(words)) - set(terms("come")) else "Date")
        if name and (same := [at for at in dated if _date_name(self.columns[at].name) == name]):
            return same[0]
        if (place := place_of(self.columns, words, ("date",))) is not None:
            return place
        place = place_of(self.columns, words, ("text",))
        if place is not None and any(map(_is_a_date, self._measures(place))):
            return place
        question = _DATES[name][1].format(self.noun) if name else f"On what date: {words}?"
        return self.add(named(name or words, question, "date"))


def says(value: str) -> Test:
    return lambda cell: cell.value == value


def combined(verdicts: Sequence[bool | None], needs_all: bool) -> bool | None:
    """One that is unknown leaves the row unknown, unless another settles it."""
    return (not needs_all) if (not needs_all) in verdicts else None if None in verdicts else needs_all


def _lies_in(places: Sequence[Place], cell: Cell) -> bool | None:
    """Nobody can tell what is "foreign" without a place."""
    return lies_in(cell.value or "", places) if places else None


def _opposite(test: Test, cell: Cell) -> bool | None:
    return None if (verdict := test(cell)) is None else not verdict


def _within(column: Column, wanted: Measure, cell: Cell) -> bool | None:
    found = measure_of(column, cell)
    if not found or wanted.kind not in ("", found.kind) or wanted.per not in ("", found.per):
        return None
    if wanted.least <= found.least and found.most <= wanted.most:
        return True
    return False if found.most < wanted.least or wanted.most < found.least else None


def _is_a_date(found: Measure) -> bool:
    return found.kind == "date"


def _is_pointless(words: str) -> bool:
    """As "the highest" and "over $200,000" are, which no document can be asked."""
    for each in reversed(amounts_in(words)):
        words = f"{words[: each.found.start]} {words[each.found.end :]}"
    return set(terms(_topic(words))) <= _NO_POINT


def _date_name(words: str) -> str:
    own = set(terms(words))
    return next((name for name, (verbs, _) in _DATES.items() if own.intersection(terms(verbs))), "")


def _topic(words: str) -> str:
    said = words.split()
    kept = [place for place, word in enumerate(said) if word.lower() not in _IDLE]
    return " ".join(said[kept[0] : kept[-1] + 1]) if kept else ""
