"""What a question asks of a sheet, if every word of it is accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise

from rag.tools.tables import words
from rag.tools.tables.filters import Filter, NotUnderstood, date_column, take_filters
from rag.tools.tables.phrases import AMOUNTS, MONEY, RATES
from rag.tools.tables.sheets import Column, Sheet
from rag.tools.tables.tagging import Tag

AGGREGATES = ("sum", "avg", "median")
_EXTREMES = {"max": "max", "more": "max", "common": "max", "latest": "max"}
_EXTREMES |= {"min": "min", "less": "min", "earliest": "min"}
_OPERATIONS = (*AGGREGATES, *_EXTREMES, "count", "much", "distinct", "which", "what", "who", "list")
_PERIOD_SQL = {
    "year": "year({0})",
    "quarter": "year({0}) || '-Q' || quarter({0})",
    "month": "strftime({0}, '%Y-%m')",
    "day": "CAST({0} AS DATE)",
}


@dataclass(frozen=True)
class Grouping:
    """What rows are grouped or named by: a column, or a period of its dates."""

    column: Column
    period: str = ""

    @property
    def title(self) -> str:
        return self.period or self.column.title

    @property
    def sql(self) -> str:
        return _PERIOD_SQL[self.period].format(self.column.sql) if self.period else self.column.sql


@dataclass
class Request:
    filters: list[Filter] = field(default_factory=list)
    aggregate: str = ""  # count, sum, avg or median
    extreme: str = ""  # max or min
    measure: Column | None = None
    counted: Grouping | None = None  # its different values are counted, instead of rows
    groups: list[Grouping] = field(default_factory=list)
    asked: Grouping | None = None  # "which region"
    wants_rows: bool = False  # "which orders"
    wants_all: bool = False
    top: int = 1
    with_count: bool = False  # "how many orders, and their total"
    assumed: list[str] = field(default_factory=list)

    @property
    def is_of_many(self) -> bool:
        """Whether it is about a span of time, as "travel costs in March" is, which asks for their sum."""
        return any(each.column.cells.kind == "date" and not each.is_one_day for each in self.filters)

    def followed_by(self, change: "Request") -> "Request":
        replaced = {each.column for each in change.filters} | {each.column for each in change.groups}
        switches = (change.aggregate or change.extreme) and not (self.asked or self.wants_rows)
        return replace(
            self,
            filters=[each for each in self.filters if each.column not in replaced] + change.filters,
            aggregate=change.aggregate or ("" if switches else self.aggregate),
            extreme=change.extreme or ("" if switches else self.extreme),
            measure=change.measure or (None if change.aggregate == "count" else self.measure),
            counted=change.counted or (None if change.aggregate else self.counted),
            groups=change.groups or self.groups,
            asked=change.asked or self.asked,
            with_count=change.with_count or (self.with_count and not switches),
            wants_rows=self.wants_rows and not (change.aggregate and not self.extreme),  # "and their total?"
            top=max(change.top, 1 if change.extreme else self.top),
            assumed=self.assumed + change.assumed,
        )


def read_request(tagged: Sequence[Tag], sheet: Sheet) -> Request:
    tags = _settled(tagged)
    request = Request()
    for at, each in enumerate(tags[1:], 1):
        if tags[at - 1].text in ("top", "bottom") and each.number and each.text == f"{each.number:.0f}":
            request.top = int(tags.pop(at).number or 1)
            break
    _take_inclusions(tags)
    request.filters = take_filters(tags, sheet)
    kinds = {each.kind for each in tags}
    request.groups = _take_groups(tags, sheet, request)
    for before, each in pairwise(tags):
        if before.kind == "count" and _numbers_the_rows(each):
            each.kind, each.column = "record", None
    measures = {
        each.column for each in tags if each.kind == "column" and each.column and each.column.is_measure
    }
    aggregates, extremes = kinds.intersection(AGGREGATES), kinds.intersection(_EXTREMES)
    if len(measures) > 1 or len(aggregates) > 1 or sum(each.kind in _EXTREMES for each in tags) > 1:
        raise NotUnderstood
    request.measure, request.aggregate = next(iter(measures), None), "".join(aggregates)
    request.extreme = _EXTREMES.get("".join(extremes), "")
    # "How many are late, and what do they come to?" is two questions, unlike "How many are there in total?"
    request.with_count = bool(aggregates) and any(
        first.text == "how many" and second.kind == "what" and second.after == "and"
        for first, second in combinations(tags, 2)
    )
    if request.with_count:
        tags, kinds = [each for each in tags if each.kind != "count"], kinds - {"count"}
    is_spent = any(each.kind == "verb" and each.text in ("spend", "spent") for each in tags)
    is_money = any(each.text == "money" for each in tags)
    if not measures and (aggregates or is_spent or is_money or "much" in kinds) and "count" not in kinds:
        _take_money(tags, sheet, request)
        if is_spent and request.measure and not (aggregates or extremes):
            request.aggregate = "sum"
    if kinds & {"latest", "earliest"}:
        _take_date(tags, sheet, request)
    if kinds & {"more", "less"} and not any(" IN (" in each.sql for each in request.filters):
        raise NotUnderstood  # "which sold more" needs its "A or B"

    previous = ""
    ranked_at = next((at for at, each in enumerate(tags) if each.kind in _EXTREMES), 0)
    for at, each in enumerate(tags):
        # "The region with the highest revenue" asks which.
        is_ranked = at < ranked_at and each.after != "many" and each.kind != "name"
        is_ranked |= previous in _EXTREMES and at + 1 < len(tags) and tags[at + 1].after == "by"
        _account_for(each, "list" if is_ranked else previous, kinds, sheet, request)
        previous = previous if each.kind in ("distinct", "name") else each.kind
    _settle_count(tags, kinds, request)
    if (request.counted or (request.asked and not request.extreme)) and any(
        f.is_pair for f in request.filters
    ):
        raise NotUnderstood  # "customers with widgets and gadgets" have both
    if "who" in kinds and not request.asked:
        first = next((each for each in sheet.columns if each.cells.kind == "text"), None)
        people = [first] if first and first.is_unique else [x for x in sheet.columns if x.has_full_names]
        if len(people) != 1:
            raise NotUnderstood
        request.asked = Grouping(people[0])
    return request


def _numbers_the_rows(tag: Tag) -> bool:
    """As the column "Order" does in "How many orders?", with another whole number in each row."""
    column = tag.column
    if not (column and tag.kind == "column" and tag.is_plural and column.is_measure):
        return False
    is_singular = column.title.lower() == words.singular(tag.text)
    return is_singular and column.cells.sql_type == "BIGINT" and column.is_key


def _take_inclusions(tags: list[Tag]) -> None:
    """All rows count anyway, so "refunds included" and "whatever their state" are no conditions."""
    while said := next((each for each in tags if each.kind == "including"), None):
        at = tags.index(said)
        other = at - 1 if said.text in ("included", "counted too") else at + 1
        kind = "value" if said.text.startswith(("includ", "count")) else "column"
        if not 0 <= other < len(tags) or tags[other].kind != kind:
            raise NotUnderstood
        columns = set(tags[other].values)
        del tags[min(at, other) : max(at, other) + 1]
        if any(columns.intersection(each.values) for each in tags):
            raise NotUnderstood  # "the open ones, including the declined" widens a condition


def _settled(tagged: Sequence[Tag]) -> list[Tag]:
    """Tells the word "total" from a column of that name, and so for the other words of operations."""
    tags = [replace(each) for each in tagged]
    for each, following in zip(tags, [*tags[1:], None], strict=True):
        if each.kind == "column" or each.column is None:
            continue
        governs = following and (
            following.kind == "count" or (following.column and following.column.is_measure)
        )
        if not governs and (each is not tags[0] or each.kind != "list"):
            each.kind = "column"
    if not any(each.column and each.column.is_measure for each in tags):
        for each, following in pairwise(tags):
            if each.text == "total" and following.names_rows and following.text not in MONEY:
                each.kind = "count"  # "total orders"
    return tags


def _label(tag: Tag, sheet: Sheet, request: Request) -> Grouping | None:
    if tag.kind == "unit":
        return Grouping(date_column(sheet, request.assumed), tag.unit)
    return Grouping(tag.column) if tag.kind == "column" and tag.column else None


def _take_groups(tags: list[Tag], sheet: Sheet, request: Request) -> list[Grouping]:
    groups: list[Grouping] = []
    is_ranking = any(each.kind in _EXTREMES for each in tags)
    while by := next((each for each in tags if each.kind == "by"), None):
        at = tags.index(by)
        del tags[at]
        following = tags[at] if at < len(tags) else None
        if following is None:
            raise NotUnderstood
        is_amount = following.column and following.column.is_measure
        if is_ranking and by.text == "by" and (is_amount or following.kind in (*AGGREGATES, "count")):
            continue  # "the top regions by revenue"
        if following.kind in ("rows", "record") and any(each.kind == "avg" for each in tags):
            continue  # "the average per order"
        if not (label := _label(following, sheet, request)):
            raise NotUnderstood
        while label:
            groups.append(label)
            del tags[at]
            label = _label(tags[at], sheet, request) if at < len(tags) and tags[at].after == "and" else None
    return groups


def _take_money(tags: list[Tag], sheet: Sheet, request: Request) -> None:
    """Such as "total sales" or "how much was spent", of a sheet with one column that it can mean."""
    said = next(
        (each for each in tags if each.text in MONEY and each.kind in ("name", "record", "verb")), None
    )
    fitting = [each for each in sheet.columns if each.is_measure and not is_rate(each)]
    fitting = [
        each for each in fitting if each.is_money or (len(each.words) == 1 and each.words[0] in AMOUNTS)
    ]
    if len(fitting) != 1:
        return
    is_of_rows = {"much", "name"} <= {each.kind for each in tags}  # "How much did Ann claim?", of "Claims"
    if said:
        tags.remove(said)
        request.measure = fitting[0]
        request.assumed.append(f"Took “{said.text}” to mean “{fitting[0].title}”.")
    elif (request.aggregate or is_of_rows) and all(
        each.kind not in ("verb", "column") or each.names_rows for each in tags
    ):
        # "What do the invoices add up to?", but not "the total score"
        request.measure = fitting[0]
        request.assumed.append(f"Took the amount to be “{fitting[0].title}”.")


def _take_date(tags: list[Tag], sheet: Sheet, request: Request) -> None:
    if request.measure or request.aggregate:
        raise NotUnderstood
    named = next((each for each in tags if each.column and each.column.cells.kind == "date"), None)
    request.measure = named.column if named else date_column(sheet, request.assumed)
    if named:
        tags.remove(named)
    request.wants_rows = not named and not any(each.kind == "when" for each in tags)


def _account_for(tag: Tag, previous: str, kinds: set[str], sheet: Sheet, request: Request) -> None:
    is_asked_for = previous in ("which", "list", "common") or (previous == "what" and tag.after == "what")
    is_asked_for |= tag.after in ("top", "bottom") or (request.top > 1 and previous in _EXTREMES)
    is_plural = tag.is_plural
    is_amount = tag.column is not None and tag.column is request.measure
    if tag.kind in ("rows", "record", "name"):
        if tag.kind == "record" or (tag.kind == "name" and previous == "count"):
            request.assumed.append(f"Took “{tag.text}” to mean rows.")
        if is_asked_for and (tag.kind != "name" or is_plural or (previous == "which" and request.extreme)):
            request.wants_rows, request.wants_all = True, is_plural or "list" in kinds
    elif tag.kind == "column" and is_amount:
        if previous in ("which", "common") or "distinct" in kinds:
            raise NotUnderstood
    elif label := _label(tag, sheet, request):
        if is_asked_for and not request.asked:
            request.asked, request.wants_all = label, is_plural or "list" in kinds
        elif (previous == "count" or (previous in _EXTREMES and is_plural)) and not request.counted:
            request.counted = label
        elif not (label.column.is_unique and not label.period and label.column.words[-1:] != ["date"]):
            raise NotUnderstood  # otherwise it is a name for the rows, as "orders" is beside "Order ID"
        elif not (request.measure or "count" in kinds):
            raise NotUnderstood
    elif tag.kind == "verb":
        if not (request.measure or any(each.column.is_measure for each in request.filters)):
            raise NotUnderstood
    elif tag.kind == "when":
        if not kinds & {"latest", "earliest"}:
            raise NotUnderstood
    elif tag.kind not in _OPERATIONS:
        raise NotUnderstood


def _settle_count(tags: Sequence[Tag], kinds: set[str], request: Request) -> None:
    """Units are added up in "how many units", and rows are counted in "how many orders"."""
    if "count" in kinds and request.extreme and any(each.text == "how many" for each in tags):
        raise NotUnderstood  # "how many have the highest price" needs two steps
    if "distinct" in kinds and not (request.counted or request.asked):
        raise NotUnderstood
    if request.measure is None:
        names_rows = request.counted or any(
            each.kind in ("rows", "record", "name") and before.kind in _EXTREMES
            for before, each in pairwise(tags)
        )
        is_frequency = "common" in kinds or bool(tags and tags[-1].text in ("most", "least"))
        is_most = any(each.text in ("most", "fewest", "least", "more", "fewer") for each in tags)
        if "count" in kinds or (request.asked and (is_frequency or (names_rows and is_most))):
            if request.aggregate not in ("", "sum"):
                raise NotUnderstood
            request.aggregate = "count"
        return
    if request.counted or "common" in kinds:
        raise NotUnderstood
    for before, each in pairwise(tags):
        if before.kind == "count" and (each.column is not request.measure or request.measure.is_money):
            raise NotUnderstood
    if kinds & {"count", "much"} and not (request.aggregate or request.extreme):
        if is_rate(request.measure) or not request.measure.is_measure:
            raise NotUnderstood
        request.aggregate = "sum"


def is_rate(column: Column) -> bool:
    return column.cells.unit == "%" or bool(RATES.intersection(column.words))
