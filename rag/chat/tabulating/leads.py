"""The sentence above a table, which code writes from its cells."""

from collections import defaultdict
from collections.abc import Sequence

from rag.chat.tabulating.conditions import Order, Plan
from rag.chat.tabulating.layout import UNSURE, Line, stands
from rag.chat.tabulating.measures import sizes, unlike
from rag.chat.tabulating.places import places_in
from rag.text.wording import count
from rag.tools.quotes.clauses import topics_in
from rag.types import Column

MOST_NAMED = 8  # documents
MOST_VALUES, LONGEST_VALUE = 6, 50  # that are spelled out; characters

# Each in the plural and the singular, and then the same denied.
_DO_NOT = ("do not", "does not")
_VERBS = {
    "do": ("do", "does", *_DO_NOT),
    "have": ("do", "does", *_DO_NOT),
    "have one": ("have one", "has one", *_DO_NOT),
    "match": ("match", "matches", *_DO_NOT),
    "are": ("are", "is", "are not", "is not"),
    "can": ("can", "can", "cannot", "cannot"),
}


def lead(plan: Plan, lines: Sequence[Line]) -> str:
    new = range(plan.kept, len(plan.columns))
    parts = [_matches(plan, lines)] if plan.conditions else []
    ranked = [each for each in lines if each.matches or not plan.conditions]
    parts += [_ranking(plan.columns[plan.order.column], plan.order, ranked)] if plan.order and ranked else []
    if not parts and len(new) == 1:
        parts = [_values(plan.columns[new[0]], new[0], lines)]
    elif not parts and new:
        found = (
            f"“{plan.columns[at].name}” in {_number([x for x in lines if _is_there(x, at)], [at])}"
            for at in new
        )
        parts = [f"Of {count(len(lines), 'document')}, I found {_listed(list(found))}."]
    cells = [cell for line in lines for cell in line.cells]
    if unsure := sum(cell.unsure for cell in cells):
        parts.append(f"{count(unsure, 'cell')} {'is' if unsure == 1 else 'are'} unsure.")
    if failed := sum(cell.state == "failed" for cell in cells):
        parts.append(f"{count(failed, 'cell')} could not be filled.")
    return " ".join(parts) or f"The table has {count(len(plan.columns), 'column')} now."


def _matches(plan: Plan, lines: Sequence[Line]) -> str:
    first, total = plan.conditions[0], len(lines)
    matching = [each for each in lines if each.matches]
    others = [each for each in lines if each.matches is False]
    tested = [each.column for each in plan.conditions]
    asked = [
        (x, [x.cells[each.column].state for each in plan.conditions]) for x in lines if x.matches is None
    ]
    silent = [line for line, states in asked if "not_found" in states and "failed" not in states]
    unjudged = [line for line, states in asked if set(states) == {"filled"}]
    verb = "match" if plan.conditions[1:] else first.verb
    is_absence = first.is_negated and plan.columns[first.column].type == "yes_no"

    def does(number: int, is_a_match: bool) -> str:
        forms = _VERBS.get(verb, (verb, verb, f"{verb} not", f"{verb} not"))
        is_so = is_a_match != (first.is_negated and verb != "match")
        return forms[2 * (not is_so) + (number == 1)]

    parts = []
    if matching:
        names = f": {_names(matching, tested)}" if len(matching) < total else ""
        doubt = "" if names and len(matching) == 1 else _doubt(matching, tested)
        parts.append(f"{len(matching)} of {total} {does(len(matching), True)}{doubt}{names}.")
    elif len(others) == total and not _doubt(others, tested):
        parts.append(f"None of the {total} matches.")
        others = []
    elif len(silent) == total and not is_absence:
        return f"Nothing on it was found in any of the {total}{_doubt(silent, tested)}."
    if silent and is_absence:
        parts.append(f"Nothing on it was found in {len(silent)} of {total}: {_names(silent, tested)}.")
    if others:
        of_all = "" if parts else f" of {total}"
        parts.append(f"{len(others)}{of_all} {does(len(others), False)}{_doubt(others, tested)}.")
    if silent and not is_absence:
        the_rest = "the other " * (len(silent) + len(matching or others) == total and len(silent) > 1)
        still_open = "" if matching else ", so a match is not ruled out"
        parts.append(f"Nothing was found in {the_rest}{_number(silent, tested)}{still_open}.")
    if len(unjudged) == total:
        parts.append("I cannot tell that from the values. Name a place, a date or an amount to hold them to.")
    elif unjudged:
        parts.append(f"I cannot tell from the values for {len(unjudged)} of {total}: {_names(unjudged)}.")
    for at in (each.column for each in plan.conditions if each.is_measured):
        name, what = plan.columns[at].name, unlike(plan.columns[at], [each.cells[at] for each in lines])
        if what:
            parts.append(f"“{name}” is in unlike {what}, and nothing was converted.")
        elif plan.kept > 1:
            parts.append(f"That goes by “{name}”.")
    return " ".join(parts)


def _ranking(column: Column, order: Order, lines: Sequence[Line]) -> str:
    cells, at = [each.cells[order.column] for each in lines], [order.column]
    kinds, what = sizes(column, cells), unlike(column, cells)
    known = [lines[place] for own in kinds for place in own]
    silent = [each for each in lines if each.cells[order.column].state != "filled"]
    nothing = f" Nothing was found in {_number(silent, at)}." * bool(silent)
    if not (known or order.extreme):
        return f"Sorted by “{column.name}”.{nothing}"
    if not known:
        return f"I cannot tell: no document has a value for “{column.name}” that can be compared."
    firsts = []
    for own in kinds:
        best = (max if order.descending else min)(own.values())
        places = [place for place, size in own.items() if size == best]
        firsts.append((cells[places[0]].value, _names([lines[place] for place in places], at)))
    if order.extreme and what:
        said = f"“{column.name}” is in unlike {what}, which I do not convert. The {order.extreme} of each: "
        said += f"{'; '.join(f'{value} in {names}' for value, names in firsts)}."
    elif order.extreme:
        among = f", of the {_number(known, at)} that can be compared" * (len(known) < len(lines))
        said = f"“{column.name}” is {order.extreme} in {firsts[0][1]}{among}: {firsts[0][0]}."
    else:
        ends = ("earliest", "latest") if column.type == "date" else ("lowest", "highest")
        said = f"Sorted by “{column.name}”, {ends[order.descending]} first."
        said += f" Unlike {what} are sorted apart, and not converted." * bool(what)
    if other := len(lines) - len(known) - len(silent):
        said += f" {count(other, 'value')} could not be compared with the others."
    return said + nothing


def _values(column: Column, place: int, lines: Sequence[Line]) -> str:
    found, total = [each for each in lines if _is_there(each, place)], len(lines)
    silent, at = [each for each in lines if each.cells[place].state == "not_found"], [place]
    if len(silent) == total:
        where = "it" if total == 1 else f"any of the {total}"
        return f"Nothing on “{column.name}” was found in {where}{_doubt(silent, at)}."
    groups = defaultdict[str, list[Line]](list)
    for line in found:
        value = line.cells[place].value or ""
        places = places_in(value)[0] if topics_in(column.name) == ["governing law"] else []
        groups[places[0].name if len(places) == 1 else value].append(line)
    all_differ = len(groups) == len(found) > 3  # so a list would only repeat the table
    if column.type == "yes_no":
        names = f": {_names(found, at)}" if 0 < len(found) < total else ""
        said = f"“{column.name}” is yes in {len(found)} of {total}{_doubt(found, at)}{names}."
    elif not 0 < len(groups) <= MOST_VALUES or max(map(len, groups)) > LONGEST_VALUE or all_differ:
        said = f"“{column.name}” was found in {len(found)} of {total}{_doubt(found, at)}."
    else:
        by_size = sorted(groups.items(), key=lambda each: -len(each[1]))
        values = [
            f"{value} in {_names(own, at) if total <= 3 else _number(own, at)}" for value, own in by_size
        ]
        said = f"{column.name}: {_listed(values)}."
    return said + f" Nothing was found in {_number(silent, at)}." * bool(silent)


def _doubt(lines: Sequence[Line], resting_on: Sequence[int]) -> str:
    """What must follow a count of these lines, if cells of theirs in these columns are unsure."""
    unsure = sum(any(each.cells[at].unsure for at in resting_on) for each in lines)
    return "" if not unsure else UNSURE if unsure == len(lines) else f" ({unsure} unsure)"


def _number(lines: Sequence[Line], resting_on: Sequence[int]) -> str:
    return f"{len(lines)}{_doubt(lines, resting_on)}"


def _is_there(line: Line, place: int) -> bool:
    return stands(line.cells[place]) and line.cells[place].value != "no"


def _names(lines: Sequence[Line], resting_on: Sequence[int] = ()) -> str:
    """One is marked if its cell in any of these columns is unsure."""
    names = [x.origin.document + UNSURE * any(x.cells[at].unsure for at in resting_on) for x in lines]
    return _listed(
        [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"] if names[MOST_NAMED:] else names
    )


def _listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else items[0]
