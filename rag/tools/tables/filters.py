"""Takes the conditions out of a tagged question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from rag.text.language import word_set
from rag.tools.tables import words
from rag.tools.tables.sheets import Column, Sheet
from rag.tools.tables.tagging import MOST_VALUES, Tag

_OPERATORS = {op: op for op in (">", "<", ">=", "<=", "=")}
_OPERATORS |= {"after": ">", "before": "<", "since": ">=", "until": "<=", "between": "between"}
_IN_WORDS = {">": "is over", "<": "is under", ">=": "is at least", "<=": "is at most", "=": "is"}
_IN_TIME = {">": "is after", "<": "is before", ">=": "is from", "<=": "is up to", "=": "is in"}
_BEFORE_A_YEAR = word_set("in for during since before after from until through the")
_NOUNS = ("column", "rows", "record", "name", "unit")
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


class NotUnderstood(Exception):
    """A part of the question is left over, or could mean several things."""


@dataclass
class Filter:
    column: Column
    sql: str
    words: str
    is_choice: bool = False  # "is this", as against "is over this" or "is not this"
    assumed: list[str] = field(default_factory=list)
    is_pair: bool = False  # "A and B", which may mean either or both
    is_one_day: bool = False


def take_filters(tags: list[Tag], sheet: Sheet) -> list[Filter]:
    """Removes the tags that it has used."""
    filters = []
    while found := next((each for each in tags if each.kind in ("value", "number", "period")), None):
        at = tags.index(found)
        is_compared = at > 0 and tags[at - 1].kind in _OPERATORS.keys() - {"="}
        if found.values and not is_compared and (found.kind != "number" or not _beside(tags, at, at + 1)):
            filters.append(_values(tags, at))
        else:
            filters.append(_comparison(tags, at, sheet))
    choices = [each.column for each in filters if each.is_choice]
    if len(set(choices)) < len(choices):
        raise NotUnderstood
    return filters


def date_column(sheet: Sheet, assumed: list[str]) -> Column:
    dates = [each for each in sheet.columns if each.cells.kind == "date"]
    if not dates:
        raise NotUnderstood
    if len(dates) > 1:
        assumed.append(f"Went by “{dates[0].title}”, the first of {len(dates)} columns of dates.")
    return dates[0]


def _kind(tags: Sequence[Tag], at: int) -> str:
    return tags[at].kind if 0 <= at < len(tags) else ""


def _values(tags: list[Tag], start: int) -> Filter:
    """Such as "not in the North or South region"."""
    run, end = [tags[start]], start + 1
    columns = set(run[0].values)
    while (at := end + (_kind(tags, end) == "or")) < len(tags) and columns & set(tags[at].values):
        run.append(tags[at])
        columns &= set(tags[at].values)
        end = at + 1
    if any(each.after == "to" for each in run[1:]):
        raise NotUnderstood  # a range or a route, not a choice
    is_negated, is_pair = False, len(run) > 1 and all(each.kind != "or" for each in tags[start:end])
    start -= _kind(tags, start - 1) == "="
    if _kind(tags, start - 1) == "not":
        is_negated, start = True, start - 1
    start -= _kind(tags, start - 1) == "by" and tags[start - 1].text == "by"  # "sold by Ann"
    is_asked_for = _kind(tags, start - 2) in ("which", "what", "by")
    if start and tags[start - 1].column in columns and not is_asked_for:
        start -= 1
        columns &= {tags[start].column}
    elif end < len(tags) and tags[end].column in columns:
        columns &= {tags[end].column}
        end += 1
    if _kind(tags, start - 1) == "not":
        is_negated, start = not is_negated, start - 1

    def loose(column: Column) -> list[Tag]:
        return [t for t in run if any(words.key(value) != words.key(t.text) for value in t.values[column])]

    columns = {each for each in columns if not loose(each)} or columns
    if len(columns) > 1:
        raise NotUnderstood
    column = columns.pop()
    values = list(dict.fromkeys(value for each in run for value in each.values[column]))
    if len(values) > MOST_VALUES:
        raise NotUnderstood
    del tags[start:end]
    listed = ", ".join("'{}'".format(value.replace("'", "''")) for value in values)
    sql = f"{column.sql} IN ({listed})" if len(values) > 1 else f"{column.sql} = {listed}"
    shown = " or ".join(values[:4]) + (f" or one of {len(values) - 4} more" if len(values) > 4 else "")
    assumed = [
        f"Took “{each.text}” to mean every “{column.title}” that mentions it." for each in loose(column)
    ]
    if is_negated:
        return Filter(column, f"({sql}) IS NOT TRUE", f"{column.title} is not {shown}", False, assumed)
    return Filter(column, sql, f"{column.title} is {shown}", True, assumed, is_pair)


def _beside(tags: Sequence[Tag], start: int, end: int) -> int | None:
    """The place after a column of numbers that follows the figure at once, or else comes before it."""
    for at in (end, start - 1):
        column = tags[at].column if _kind(tags, at) == "column" and not tags[at].names_rows else None
        if (
            column
            and column.cells.kind == "number"
            and (at < end or tags[at].after == tags[end - 1].text.split()[-1])
        ):
            return at + 1
    return None


def _comparison(tags: list[Tag], start: int, sheet: Sheet) -> Filter:
    first, end, operator = tags[start], start + 1, "="
    if _kind(tags, start - 1) in _OPERATORS:
        start -= 1
        operator = _OPERATORS[tags[start].kind]
    bounds = [(operator, first)]
    has_second = _kind(tags, end) == first.kind
    if has_second and (operator == "between" or (operator == "=" and tags[end].after == "to")):
        bounds, end = [(">=", first), ("<=", tags[end])], end + 1
    elif operator == "between":
        raise NotUnderstood
    elif operator == "=" and _kind(tags, end) in ("or >=", "or <="):
        bounds, end = [(tags[end].kind[3:], first)], end + 1

    assumed: list[str] = []
    operator_is_of_size = tags[start].kind in (">", "<", ">=", "<=")
    beside = _beside(tags, start, end)
    named = tags[beside - 1].column if beside else None
    # "Revenue in 2000" names a year, and "revenue over 2000" an amount.
    is_time = first.kind == "period" or (
        first.span and (first.after in _BEFORE_A_YEAR or not (named or operator_is_of_size))
    )
    counted = tags[end] if end < len(tags) and tags[end].after == first.text else None
    if (
        counted
        and not is_time
        and counted.kind in _NOUNS
        and not (counted.column and counted.column.is_measure)
    ):
        raise NotUnderstood  # "more than 2 orders" is about groups of rows
    if is_time:
        column, start = _time_column(tags, start, first, sheet, assumed)
    elif beside and named:
        column = named
        if beside > end:
            end += 1
            if operator == "=" and len(bounds) == 1 and _kind(tags, end) in ("or >=", "or <="):
                bounds, end = [(tags[end].kind[3:], first)], end + 1
        elif _kind(tags, start - 2) not in ("sum", "avg", "median", "max", "min"):
            start -= 1  # otherwise it is also what is computed
    else:
        fitting = [
            each
            for each in sheet.columns
            if each.is_measure
            and (not first.unit or (each.is_money, each.cells.unit == "%")[first.unit == "%"])
        ]
        if len(fitting) != 1 or bounds[0][0] == "=":
            raise NotUnderstood
        column = fitting[0]
        assumed.append(f"Took “{first.text}” to be about “{column.title}”.")
    units = {_SYMBOLS.get(unit, unit) for unit in (first.unit, column.cells.unit) if unit}
    if len(units) > 1 or (first.unit == "%" and not column.cells.unit and "%" not in column.title):
        raise NotUnderstood
    del tags[start:end]
    if first.months:
        assumed.append(f"Took “{' to '.join(each.text for _, each in bounds)}” in any year.")
    if len(bounds) == 2 and first.months and (last := bounds[1][1]).months:
        if last.months[-1] < first.months[0]:
            raise NotUnderstood  # it runs into another year
        sql_range = f"month({column.sql}) BETWEEN {first.months[0]} AND {last.months[-1]}"
        said_range = f"{column.title} is from {first.text.title()} to {last.text.title()}"
        return Filter(column, sql_range, said_range, False, assumed)
    sql, said = zip(*(_bound(column, *bound) for bound in bounds), strict=True)
    is_choice = bounds[0][0] == "="
    is_one_day = is_choice and first.span is not None and first.span[1] - first.span[0] == timedelta(1)
    conditions = f"{column.title} {' and '.join(said)}"
    return Filter(column, " AND ".join(sql), conditions, is_choice, assumed, is_one_day=is_one_day)


def _time_column(
    tags: Sequence[Tag], start: int, when: Tag, sheet: Sheet, assumed: list[str]
) -> tuple[Column, int]:
    """Gives the column, and where the condition starts if the words before it name that column."""
    years = [
        each
        for each in sheet.columns
        if each.cells.kind == "number" and {"year", "season"} & set(each.words) and not each.is_measure
    ]
    before = (
        tags[start - 1]
        if start and _kind(tags, start - 2) not in ("by", "which", "what", "latest", "earliest")
        else None
    )
    if before and before.column and (before.column.cells.kind == "date" or before.column in years):
        return before.column, start - 1
    start -= bool(before and before.kind == "unit")  # "in the year 2024"
    return (years[0] if len(years) == 1 and when.kind == "number" else date_column(sheet, assumed)), start


def _bound(column: Column, operator: str, bound: Tag) -> tuple[str, str]:
    if column.cells.kind == "number":
        if bound.number is None:
            raise NotUnderstood
        return f"{column.sql} {operator} {bound.number:f}", f"{_IN_WORDS[operator]} {bound.number:f}"
    said = f"{_IN_TIME[operator]} {bound.text.title()}"
    if bound.span is None:
        if operator != "=" or not bound.months:
            raise NotUnderstood
        return f"month({column.sql}) IN ({', '.join(map(str, bound.months))})", said
    start, end = (f"DATE '{day}'" for day in bound.span)
    sql = {
        "=": f"{column.sql} >= {start} AND {column.sql} < {end}",
        ">": f"{column.sql} >= {end}",
        ">=": f"{column.sql} >= {start}",
        "<": f"{column.sql} < {start}",
        "<=": f"{column.sql} < {end}",
    }
    is_day = bound.span[1] - bound.span[0] == timedelta(1)
    return sql[operator], said.replace("is in", "is") if is_day else said
