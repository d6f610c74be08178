"""Turns a question into SQL without a language model, or leaves it alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rag.text.wording import count
from rag.tools.tables import words
from rag.tools.tables.database import QueryResult, Tables, run
from rag.tools.tables.filters import NotUnderstood
from rag.tools.tables.phrases import LEVELS
from rag.tools.tables.request import Grouping, Request, is_rate, read_request
from rag.tools.tables.sheets import Column, Sheet, sql_name
from rag.tools.tables.tagging import PERIODS, tag

_NAMES = {"sum": "total", "avg": "average", "median": "median", "max": "highest", "min": "lowest"}
_DATE_NAMES = {"max": "latest", "min": "earliest"}


@dataclass(frozen=True)
class Output:
    sql: str
    title: str
    column: Column | None = None  # whose unit it has


@dataclass
class QueryPlan:
    sheet: Sheet
    table: str
    request: Request
    heading: str = ""  # what the result is, in words
    outputs: list[Output] = field(default_factory=list)
    ending: list[str] = field(default_factory=list)  # the clauses after WHERE
    assumed: list[str] = field(default_factory=list)

    @property
    def source(self) -> list[str]:
        conditions = " AND ".join(each.sql for each in self.request.filters)
        return [f'FROM "{self.table}"', *([f"WHERE {conditions}"] if conditions else [])]

    @property
    def sql(self) -> str:
        taken: set[str] = set()
        selected = [
            each.sql
            if each.column and each.sql == each.column.sql
            else f'{each.sql} AS "{sql_name(each.title, taken, "result")}"'
            for each in self.outputs
        ]
        return "\n".join([f"SELECT {', '.join(selected)}", *self.source, *self.ending])

    @property
    def conditions(self) -> str:
        said = " and ".join(each.words for each in self.request.filters)
        return f" where {said}" if said else ""


@dataclass(frozen=True)
class Computed:
    plan: QueryPlan
    result: QueryResult
    matched: int  # rows that meet the conditions
    notes: list[str]
    without_doubtful: QueryResult | None = None  # if leaving out the rows that may be totals changes it


def table_name(name: str, sheet: Sheet, taken: set[str]) -> str:
    return sql_name(f"{PurePosixPath(name).stem[:25]} {sheet.title}", taken, "sheet")


def stored(name: str, columns: Sequence[Column]) -> Tables:
    return {name: [(each.name, each.cells.sql_type, each.cells.values) for each in columns]}


def plan(questions: Sequence[str], sheet: Sheet, name: str) -> QueryPlan | None:
    """`questions` are one that stands alone, then what each follow-up changes. `name` is the document's."""
    try:
        request = read_request(tag(questions[0], sheet, name), sheet)
        for change in questions[1:]:
            request = request.followed_by(read_request(tag(change, sheet, name), sheet))
        made = QueryPlan(sheet, table_name(name, sheet, set()), request)
        made.assumed = request.assumed + [each for one in request.filters for each in one.assumed]
        if request.counted and request.counted.column.has_lists and is_look_up(questions[0], sheet, name):
            raise NotUnderstood  # "how many authors has this book" is about the inside of one cell
        if not (request.asked or request.wants_rows):
            _summarise(made, request)
        elif request.groups or request.with_count:
            raise NotUnderstood
        else:
            (_rank if request.extreme else _select)(made, request)
    except NotUnderstood:
        return None
    return made


def names_a_total(question: str, sheet: Sheet) -> bool:
    """Whether it asks for a line that the sheet already has, such as a balance sheet's "Total assets"."""
    said = f" {words.key(question)} "
    labels = {words.key(label) for label in (*sheet.totals, *sheet.doubtful.values())} - {"grand total"}
    headers = {f"total {' '.join(column.words)}" for column in sheet.columns}
    return any(" " in label and f" {label} " in said for label in labels - headers)


def is_look_up(question: str, sheet: Sheet, name: str) -> bool:
    """Whether it asks for a cell of one row, as in "How many goals did Ann score in the final?"."""
    if names_a_total(question, sheet):
        return True
    tags = tag(question, sheet, name)
    values = [each.values for each in tags if each.kind == "value"]
    computes = {"avg", "median", "max", "min", "more", "less", ">", "<", "not", "by", "before", "after"}
    if len(values) != 1 or computes & {each.kind for each in tags}:
        return False
    return (
        sum(column.cells.values.count(value) for column, some in values[0].items() for value in some[:2]) == 1
    )


def compute(made: QueryPlan) -> Computed:
    sheet, measure, sql = made.sheet, made.request.measure, made.sql
    used = [each for each in sheet.columns if each.sql in sql]
    tally = f"SELECT count(*), count({measure.sql if measure else '*'}) {' '.join(made.source)}"
    tables = stored(made.table, used or sheet.columns[:1])
    result, counts = run(tables, [sql, tally])
    matched, filled = (int(each or 0) for each in counts["rows"][0])
    notes = [*made.assumed, *sheet.notes, *(note for column in used for note in column.notes)]
    if measure and filled < matched:
        notes.append(f"No “{measure.title}” to compute with in {count(matched - filled, 'row')}.")
    for column in sheet.columns if measure and measure.is_measure else ():
        if column.words == ["currency"] and column not in used and len(column.index) > 1:
            notes.append(
                f"The sheet has several currencies, and none was converted. Ask “by {column.title}”."
            )
    other = None
    if sheet.doubtful:
        fewer = [
            (name, kind, [value for place, value in enumerate(values) if place not in sheet.doubtful])
            for name, kind, values in tables[made.table]
        ]
        other = run({made.table: fewer}, [sql])[0]
    return Computed(made, result, matched, list(dict.fromkeys(notes)), other if other != result else None)


def _shown(label: Grouping) -> Output:
    return Output(label.sql, label.title, None if label.period else label.column)


def _figure(function: str, request: Request) -> Output:
    measure, counted = request.measure, request.counted
    if function == "count":
        if counted is None:
            return Output("count(*)", "number of rows")
        return Output(f"count(DISTINCT {counted.sql})", f"number of different {counted.title} values")
    if measure is None or not function:
        raise NotUnderstood
    name = (_DATE_NAMES if measure.cells.kind == "date" else _NAMES).get(function)
    if name is None:
        raise NotUnderstood
    # The median of decimals would be cut to their scale.
    argument = f"CAST({measure.sql} AS DOUBLE)" if function == "median" else measure.sql
    return Output(f"{function}({argument})", f"{name} {measure.title}", measure)


def _added_up(made: QueryPlan, measure: Column | None, label: Grouping) -> str:
    if measure is None or is_rate(measure):
        raise NotUnderstood
    made.assumed.append(f"Added up “{measure.title}” for each {label.title}.")
    return "sum"


def _counted_again(made: QueryPlan, request: Request) -> Column | None:
    """The column of periods, if a headcount or a balance would be added up over them."""
    measure = request.measure
    if (
        not measure
        or measure.words[-1] not in LEVELS
        or not set(measure.words[:-1]).isdisjoint(("new", "lost"))
    ):
        return None
    chosen = [each.column for each in request.filters if each.is_choice and " IN (" not in each.sql]
    periods = [x for x in made.sheet.columns if set(x.words[-1:]) & {*PERIODS} and x not in chosen]
    return next((each for each in periods if len(set(each.cells.values)) > 1), None)


def _summarise(made: QueryPlan, request: Request) -> None:
    if (request.aggregate and request.extreme) or request.top > 1:
        raise NotUnderstood
    function, groups = request.aggregate or request.extreme, request.groups
    if function == "avg":  # "per order", where each row is one
        groups = [each for each in groups if each.period or not each.column.is_unique]
    if groups and not function:
        function = _added_up(made, request.measure, groups[0])
    elif request.measure and not function and "total" in request.measure.words:
        function = "sum"
    elif request.measure and not function and request.is_of_many and not is_rate(request.measure):
        function = "sum"
        made.assumed.append(f"Added up “{request.measure.title}”.")
    if function == "sum" and not groups and (period := _counted_again(made, request)):
        groups = [Grouping(period)]
        made.assumed.append(f"Not added up, since each {period.title} may count the same ones again.")
    if request.counted and not request.counted.column.is_unique:
        made.assumed.append(f"Counted each {request.counted.title} once, however many rows it has.")
    figure = _figure(function, request)
    figures = [Output("count(*)", "number of rows"), figure] if request.with_count else [figure]
    made.outputs = [*map(_shown, groups), *figures]
    made.heading = " and ".join(each.title for each in figures)
    made.heading += f" by {' and '.join(each.title for each in groups)}" if groups else ""
    if groups:
        places = ", ".join(str(place) for place in range(1, len(groups) + 1))
        made.ending = [f"GROUP BY {places}", f"ORDER BY {places}"]


def _whole_rows(sheet: Sheet) -> list[Output]:
    return [_shown(Grouping(column)) for column in sheet.columns]


def _rank(made: QueryPlan, request: Request) -> None:
    """Ties are all given."""
    label, measure, function = request.asked, request.measure, request.aggregate
    repeats = label and (label.period or not label.column.is_unique)
    if label and repeats and not function and measure and measure.is_measure and not is_rate(measure):
        function = _added_up(made, measure, label)
    is_date = measure is not None and measure.cells.kind == "date"
    extreme = (_DATE_NAMES if is_date else _NAMES)[request.extreme]
    if label and function:
        figure = _figure(function, request)
        made.outputs, made.ending = [_shown(label), figure], ["GROUP BY 1", f"HAVING {label.sql} IS NOT NULL"]
    elif measure and function in ("", "sum"):
        figure = _shown(Grouping(measure))
        made.outputs = [_shown(label), figure] if label else _whole_rows(made.sheet)
        if repeats and not is_date:
            made.assumed.append("Compared single rows, not totals or averages.")
    else:
        raise NotUnderstood
    order = f"{figure.sql} {'DESC' if request.extreme == 'max' else 'ASC'}"
    made.ending += [
        f"QUALIFY rank() OVER (ORDER BY {order}) <= {request.top} AND {figure.sql} IS NOT NULL",
        f"ORDER BY {order}, 1",
    ]
    subject = label.title if label else "row"
    places = f" (first {request.top})" if request.top > 1 else ""
    made.heading = f"{subject} with the {extreme} {figure.title}{places}"


def _select(made: QueryPlan, request: Request) -> None:
    label = request.asked
    is_range = any(not each.is_choice for each in request.filters)
    if request.aggregate or request.measure or request.counted or not (request.wants_all or is_range):
        raise NotUnderstood
    if label is None or (label.column.is_unique and label.column.cells.kind == "number"):
        if not request.filters:
            raise NotUnderstood
        made.outputs, made.heading = _whole_rows(made.sheet), "rows"
        return
    made.outputs, made.heading = [_shown(label)], label.title
    made.ending = ["GROUP BY 1", f"HAVING {label.sql} IS NOT NULL", "ORDER BY min(rowid)"]
