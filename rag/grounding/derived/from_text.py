"""What a figure may be, by the operands that the text itself gives and the operation that it names."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations, product

from rag.grounding.derived import clauses, values
from rag.grounding.derived.case import Case, Given, value_of
from rag.grounding.derived.clauses import Figure, quantities_in
from rag.grounding.derived.values import RATE, Value, dimension, is_like, worked
from rag.grounding.evidence import EvidencePiece
from rag.grounding.mentions import Quantity
from rag.grounding.results import CONSTANTS
from rag.grounding.stated.phrases import figures_in
from rag.grounding.stated.vocabulary import intervals
from rag.text.units import CURRENCIES
from rag.text.words import stems_of

MOST_OPERANDS, MOST_ITEMS = 8, 12
_MOST_SENTENCES, _MOST_CANDIDATES = 3, 12
_IN_A_YEAR = {"year": 1, "quarter": 4, "month": 12, "week": 52}
_SIGN = re.compile(
    r"(?P<over>\bdivided by\b|÷| / |^/$|\bover\b)|(?P<times>\bmultiplied by\b|\btimes\b|×| [x*] )"
    r"|(?P<less>\bless\b(?! than)|\bminus\b|\bnet of\b|\bafter deducting\b| [-−–] )|(?P<plus>\bplus\b|\+)"
)
PLAIN_SIGN = re.compile(
    r"[=÷×]| / |\b(?:divided|multiplied|less(?! than)|minus|plus)\b"
)  # no dash, or "over"
_ANY_OPERATION = (
    clauses.CHANGE | clauses.DIFFERENCE | clauses.AVERAGE | clauses.TOTAL | clauses.SHARE | clauses.RATIO
)
_SIGNS = {"over": "÷", "times": "×", "less": "−", "plus": "+"}


def written_out(case: Case, figure: Figure) -> Iterator[Value]:
    """As in "A less B", in its own claim or the next."""
    has_working = any(_SIGN.search(each) for each in (*case.context.after[:1], *case.context.before[-1:]))
    for each in [case, *(case.neighbours[:2] if has_working and not case.givens() else [])]:
        for run in _expressions(each, figure):
            for value in (_left_to_right(run), _by_precedence(run)):
                if each is not case and any(
                    set(value.spans) == set(x.value.spans) for x in each.results.values()
                ):
                    continue  # that claim states the result itself
                is_percent = dimension(figure.said) == RATE and value.unit != RATE
                yield values.as_percent(value) if is_percent and " × 100" not in value.shown else value
                if is_percent and " × 100" in value.shown:
                    yield replace(value, unit=RATE)


def _expressions(case: Case, result: Figure) -> Iterator[list[tuple[str, Value]]]:
    """Operands in a row, each after its sign."""
    known = {each.figure: each.value for each in case.givens()}
    run: list[tuple[str, Value]] = []
    end, is_mean = 0, False
    for figure in case.figures:
        said = figure.said
        gap = case.claim[end : said.start]
        sign = next((_SIGNS[x.lastgroup or ""] for x in _SIGN.finditer(gap)), "")
        value = known.get(figure) if figure is not result else None
        if sign and said.written * said.scale in CONSTANTS and not said.unit:
            value = Value.constant(said.written * said.scale)
        if run and not sign and gap.count("(") > gap.count(")") and not is_mean:
            continue  # an aside
        if value and is_mean and not sign and " and " in gap:
            run[-1] = run[-1][0], values.average([run[-1][1], value])
        elif value and run and sign:
            run.append((sign, value))
        else:
            yield from [run] * (len(run) > 1)
            run = [("", value)] if value else []
        end, is_mean = said.end, bool(value) and "average of" in gap
    yield from [run] * (len(run) > 1)


def _step(one: Value, sign: str, other: Value) -> Value:
    if sign == "×" and (one.unit == RATE) != (other.unit == RATE) and other.count:
        return _percent_of(*((one, other) if one.unit == RATE else (other, one)))
    return worked(one, sign, other)


def _left_to_right(run: Sequence[tuple[str, Value]]) -> Value:
    value = run[0][1]
    for sign, other in run[1:]:
        value = _step(value, sign, other)
    return value


def _by_precedence(run: Sequence[tuple[str, Value]]) -> Value:
    terms = [run[0]]
    for sign, value in run[1:]:
        terms += [(sign, value)] if sign in "+−" else [(terms[-1][0], _step(terms.pop()[1], sign, value))]
    return _left_to_right(terms)


def _percent_of(rate: Value, amount: Value) -> Value:
    return worked(replace(rate, number=rate.number / 100, rounded=rate.rounded / 100), "×", amount)


def ends(givens: Sequence[Given]) -> list[tuple[Given, Given]]:
    """The earlier and the later figure of a change: "from A to B", "B, up from A", or by their years."""
    levels = [each for each in givens if not each.figure.is_change]
    found = []
    for one, other in combinations(levels, 2):
        if not is_like(one.value, other.value) or bool(one.value.unit) != bool(other.value.unit):
            continue
        if any(
            dimension(x.figure.said) == one.value.unit
            for x in levels[levels.index(one) + 1 : levels.index(other)]
        ):
            continue
        years = [max(each.value.years, default=0) for each in (one, other)]
        if one.figure.is_earlier != other.figure.is_earlier:
            if other.figure.is_earlier or other.figure.side == "to":
                found.append((one, other) if one.figure.is_earlier else (other, one))
        elif all(years) and years[0] != years[1] and one.value.name == other.value.name:
            found.append((one, other) if years[0] < years[1] else (other, one))
    return found


def from_text(case: Case, figure: Figure) -> Iterator[Value]:
    """Operands are first those of its clause, then of its claim, and then of the claims beside it."""
    own = [each for each in case.givens(figure.clause) if each.figure is not figure]
    others = [each for each in case.givens() if each.figure is not figure]
    yield from _among(figure, own, own)
    yield from _among(figure, others, own or others)
    yield from _for_another_interval(case, figure)
    if case.is_stated(figure.said) or not (figure.clause.has(_ANY_OPERATION) or case.context.items):
        return
    for each in case.neighbours if not figure.said.vague else ():  # two figures often make "a third"
        yield from _among(figure, [*others, *each.givens()], own or each.givens())
    yield from _of_a_list(case, figure)
    yield from _from_an_earlier_amount(case, figure, own)
    if not others:
        yield from _from_sentences(case, figure)
        yield from _between_sentences(case, figure)


def _among(figure: Figure, givens: Sequence[Given], own: Sequence[Given]) -> Iterator[Value]:
    """One of the operands must be among `own`."""
    clause, givens = figure.clause, givens[:MOST_OPERANDS]
    changes = ends(givens)
    for old, new in changes if clause.has(clauses.CHANGE) and not figure.side else ():
        if old in own or new in own:
            yield values.change(old.value, new.value)
            yield from [values.growth(old.value, new.value)] * (dimension(figure.said) == RATE)
    for (at, one), (place, other) in permutations(enumerate(givens), 2):
        if one not in own and other not in own:
            continue
        yield from _products(figure, one, other)
        a, b = one.value, other.value
        if not (is_like(a, b) and a.spans and b.spans) or one.figure.side or other.figure.side:
            continue
        if dimension(figure.said) == RATE and RATE not in (a.unit, b.unit):
            if figure.is_change and at < place:
                yield values.growth(b, a)
            is_part = one in own and abs(a.number) <= abs(b.number)
            if is_part and not figure.is_change and clause.has(clauses.SHARE | {"rate"}):
                yield values.share(a, b)
        if not figure.said.unit and clause.has(clauses.RATIO if at < place else ["times"]):
            yield values.ratio(a, b)
        if at < place and (figure.is_change or clause.has(clauses.DIFFERENCE)):
            if {one, other} not in map(set, changes):  # or a fall would pass for a rise
                yield values.difference(a, b)
            for rest in givens[place + 1 : place + 2]:
                yield values.difference(a, values.total([b, rest.value]))
    if clause.has(["month", "monthly"]) and clause.has(["year", "annual", "annually"]):
        amounts = (each.value for each in own if each.value.unit in CURRENCIES)
        yield from (worked(each, sign, Value.constant(12)) for each in amounts for sign in "×÷")
    alike = [each for each in givens if dimension(each.figure.said) == dimension(figure.said)]
    for first, last in combinations(range(len(alike)), 2):
        run = alike[first : last + 1]
        is_one_list = len({each.figure.clause.claim for each in run}) == 1 and not figure.said.vague
        if is_one_list and any(each in own for each in run) and all(each.value.spans for each in run):
            yield from _together(figure, [each.value for each in run])


def _products(figure: Figure, one: Given, other: Given) -> Iterator[Value]:
    """A percentage of an amount, a price times a count, or a fee shared out over one."""
    a, b, count = one.value, other.value, other.figure.said.written
    if a.unit == RATE and RATE not in (b.unit, dimension(figure.said)) and not one.figure.is_change:
        yield _percent_of(a, b)
    is_priced = a.unit in CURRENCIES and b.unit not in (*CURRENCIES, RATE)
    if is_priced and figure.clause.has(clauses.PRODUCT | clauses.TOTAL):
        b = replace(b, number=count, rounded=count, unit=values.RATIO)
        yield from (worked(a, sign, b) for sign in "×÷")


def _together(figure: Figure, run: Sequence[Value]) -> Iterator[Value]:
    if figure.clause.has(clauses.AVERAGE):
        yield values.average(run)
    is_spelled_out = figure.clause.claim[figure.said.end :].lstrip().startswith((":", "(", "—"))
    if figure.clause.has(clauses.TOTAL) or is_spelled_out:
        yield values.total(run)


def _of_a_list(case: Case, figure: Figure) -> Iterator[Value]:
    """A total above its items, or below them."""
    said, context = figure.said, case.context
    if said.vague or not (figure.clause.has(clauses.TOTAL | clauses.AVERAGE) or context.items):
        return
    for texts in (context.items[:MOST_ITEMS] or context.after, context.before[::-1]):
        items: list[list[Value]] = []
        for text in texts:
            givens = case.solve(text).givens() if quantities_in(text) else []
            items.append(
                [x.value for x in givens if x.value.unit == dimension(said) and x.value.shown != said.text]
            )
            if not items[-1]:
                break
            for column in zip(*items, strict=False) if items[1:] else ():
                yield values.total(column)
                yield from [values.average(column)] * figure.clause.has(clauses.AVERAGE)


def _from_sentences(case: Case, figure: Figure) -> Iterator[Value]:
    """All the amounts of its kind in the sources' sentence on the matter, or in that and those beside it."""
    kind, pieces = dimension(figure.said), case.search.pieces
    is_joined = figure.clause.has(clauses.TOTAL | clauses.AVERAGE)
    if figure.said.vague or not kind or not (figure.is_change or is_joined):
        return
    nearest = [each for each in case.search.ranked() if not each.header and each.stems & case.search.stems]
    for best in nearest[:_MOST_SENTENCES]:
        if figure.is_change:
            pair = _amounts([best], CURRENCIES if kind == RATE else [kind])
            if len(pair) == 2 and is_like(*pair):
                old, new = pair[::-1] if best.text.find(" to ") < best.text.find(" from ") else pair
                yield values.growth(old, new) if kind == RATE else values.change(old, new)
            continue
        at = pieces.index(best)
        for back, on in product(range(_MOST_SENTENCES), repeat=2):
            run = [x for x in pieces[max(at - back, 0) : at + on + 1] if x.span.passage == best.span.passage]
            if (amounts := _amounts(run, [kind]))[1:]:
                yield from _together(figure, amounts)


def _about(case: Case, words: frozenset[str], kind: str) -> EvidencePiece | None:
    """The one sentence with an amount of this kind that has the most of the words, with its heading."""
    scores = {
        x: (len(words & (x.stems | x.context_stems())), len(words & x.stems))
        for x in case.search.ranked()[:_MOST_CANDIDATES]
        if _amounts([x], [kind])
    }
    top = max(scores.values(), default=None)
    best = {x.text: x for x, score in scores.items() if score == top and score[0]}
    return best.popitem()[1] if len(best) == 1 else None


def _between_sentences(case: Case, figure: Figure) -> Iterator[Value]:
    """As in "A is €800 cheaper than B", where each has a sentence of its own."""
    left, _, right = figure.clause.text.partition(" than ")
    kind, sides = dimension(figure.said), [stems_of(each) - case.idle for each in (left, right)]
    if not (kind and right and figure.said.end <= figure.clause.start + len(left)):
        return
    one, other = (_about(case, each, kind) for each in sides)
    if one and other and one is not other:
        for a, b in product(_amounts([one], [kind])[:1], _amounts([other], [kind])[:1]):
            yield values.difference(_titled(a, one), _titled(b, other))


def _titled(value: Value, piece: EvidencePiece) -> Value:
    return replace(value, stems=value.stems | piece.context_stems())


def _for_another_interval(case: Case, figure: Figure) -> Iterator[Value]:
    """A year's rent from a month's, or the other way round."""
    kind, mine = dimension(figure.said), intervals(figure.clause.text)
    if kind not in CURRENCIES or len(mine) != 1 or figure.is_change or case.is_stated(figure.said):
        return
    if not (piece := _about(case, stems_of(figure.clause.text) - case.idle, kind)):
        return
    for each in figures_in(piece.text):
        per = each.rate or each.per
        if isinstance(each.mention, Quantity) and dimension(each.mention) == kind and len(per) == 1:
            times, theirs = (_IN_A_YEAR.get(min(x)) for x in (mine, per))
            if times and theirs and times != theirs and 1 in (times, theirs):
                value = _titled(value_of(each.mention, (piece.span,), piece.text), piece)
                yield worked(value, "×" if times == 1 else "÷", Value.constant(times * theirs))


def _amounts(pieces: Sequence[EvidencePiece], kinds: Collection[str]) -> list[Value]:
    """Once each, though a contract may write it in words and in digits."""
    found = (
        value_of(said, (x.span,), x.text) for x in pieces if not x.header for said in quantities_in(x.text)
    )
    return list({(each.number, each.spans): each for each in found if each.unit in kinds}.values())


def _from_an_earlier_amount(case: Case, figure: Figure, own: Sequence[Given]) -> Iterator[Value]:
    """As in "EUR 2,890, up EUR 730", where only the source's sentences give what it was."""
    for new in own if figure.is_change else ():
        if new.rows or new.figure.is_change:
            continue
        read = {each.passage for each in new.value.spans}
        near = [x for x in case.search.ranked() if x.stems & case.search.stems or x.span.passage in read]
        if not new.value.unit:  # a bare count may be of anything, except in the same sentence
            near = [x for x in near if x.span in new.value.spans]
        for old in _amounts(near, [new.value.unit])[:MOST_OPERANDS]:
            pair = (new.value, old) if new.figure.is_earlier else (old, new.value)
            yield values.growth(*pair) if dimension(figure.said) == RATE != old.unit else values.change(*pair)
