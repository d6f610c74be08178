"""Works out a formula over named values. Python's parser reads it, and nothing in it is ever run."""

import ast
import decimal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from rag.errors import InvalidInput
from rag.figures import amounts, dates
from rag.figures.amounts import SCALE_WORDS, Amount

Value = Amount | date

FUNCTIONS = ("sum", "avg", "min", "max", "abs", "round", "days", "business_days", "months")
MALFORMED = "Write one expression, such as (6,098 [3] - 5,802 [3]) / 5,802 [3] * 100."
LARGEST, SMALLEST = Decimal("1e24"), Decimal("1e-18")
_DIGITS = 50


@dataclass
class Working:
    values: Mapping[str, Value]
    notes: list[str] = field(default_factory=list)
    subtotals: list[Amount] = field(default_factory=list)
    counts: set[str] = field(default_factory=set)  # names that only count terms, decimals or a root's years

    def result(self, formula: str) -> Value:
        try:
            with decimal.localcontext(prec=_DIGITS, Emax=999, Emin=-999):
                result = self._value(ast.parse(formula.strip(), mode="eval").body)
        except (SyntaxError, RecursionError):
            raise InvalidInput(MALFORMED) from None
        except ArithmeticError:
            raise InvalidInput("The result is too large, or is not defined.") from None
        if isinstance(result, date):
            return result
        if abs(result.value) >= LARGEST or 0 < abs(result.value) < SMALLEST:
            raise InvalidInput("The result is too large or too small to show.")
        return replace(result, number=+result.number)  # to the usual 28 digits, so that 1 / 3 * 3 is 1

    def _value(self, node: ast.expr) -> Value:
        value = self._worked_out(node)
        if isinstance(node, ast.BinOp | ast.Call) and isinstance(value, Amount) and not value.is_constant:
            self.subtotals += [value] if SMALLEST < abs(value.value) < LARGEST else []
        return value

    def _worked_out(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name) if name in self.values:
                return self.values[name]
            case ast.UnaryOp(ast.USub(), operand):
                return amounts.negated(_amount(self._value(operand)))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._value(operand)
            case ast.BinOp():
                return self._operation(node)
            case ast.Compare(first, ways, rest):  # "before" is <, and "after" is >
                *periods, day = map(self._value, [first, *rest])
                for period, way in zip(periods[::-1], ways[::-1], strict=True):
                    step = amounts.negated(_amount(period)) if isinstance(way, ast.Lt) else _amount(period)
                    day = dates.shifted(_date(day), step, self.notes)
                return day
            case ast.Call(ast.Name(name), [_, *later] as arguments, []) if name in FUNCTIONS:
                if name == "round":
                    self._count(*later)
                return self._call(name, [self._value(each) for each in arguments])
        raise InvalidInput(MALFORMED)

    def _operation(self, node: ast.BinOp) -> Value:
        left, right = self._value(node.left), self._value(node.right)
        match left, node.op, right:
            case date(), ast.Sub(), date():
                return dates.days_between(right, left)
            case date(), ast.Sub(), Amount():
                return dates.shifted(left, amounts.negated(right), self.notes)
            case (date() as day, ast.Add(), Amount() as period) | (
                Amount() as period,
                ast.Add(),
                date() as day,
            ):
                return dates.shifted(day, period, self.notes)
        left, right = _amount(left), _amount(right)
        match node.op:
            case ast.Add():
                return amounts.total([left, right])
            case ast.Sub():
                return amounts.difference(left, right)
            case ast.Mult():
                self._mind_scale(left, right)
                self._mind_scale(right, left)
                return amounts.product(left, right)
            case ast.Div():
                self._mind_scale(left, right)
                if right.number == left.terms:
                    self._count(node.right)
                return amounts.quotient(left, right)
            case ast.Pow():
                if isinstance(node.right, ast.BinOp) and isinstance(node.right.op, ast.Div):
                    self._count(node.right)
                return amounts.power(left, right)
        raise InvalidInput(MALFORMED)

    def _count(self, *nodes: ast.expr) -> None:
        self.counts |= {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}

    def _mind_scale(self, amount: Amount, by: Amount) -> None:
        """Scales come from the sources, so converting by hand as well would convert twice."""
        if amount.is_constant or not (by.is_constant and by.number in SCALE_WORDS):
            return
        if amount.scale > 1:
            self.notes.append(
                f"{by.shown()} was taken as a change of scale, which leaves the worth as it is."
            )
        elif any(isinstance(each, Amount) and each.scale > 1 for each in self.values.values()):
            raise InvalidInput(f"Leave out {by.shown()}: thousands and millions are converted for you.")

    def _call(self, name: str, values: Sequence[Value]) -> Value:
        match name, values:
            case "days", [first, last]:
                return dates.days_between(*sorted((_date(first), _date(last))))
            case "business_days", [first, last]:
                return dates.business_days_between(_date(first), _date(last), self.notes)
            case "months", [first, last]:
                return dates.months_between(_date(first), _date(last), self.notes)
            case "min" | "max", [date(), *_]:
                return (min if name == "min" else max)(map(_date, values))
        given = [_amount(each) for each in values]
        match name, given:
            case "sum", _:
                return amounts.total(given)
            case "avg", _:
                total = amounts.total(given)
                return replace(total, number=total.number / len(given), terms=1)
            case "min" | "max", _:
                chosen = (min if name == "min" else max)(amounts.alike(given), key=lambda each: each.number)
                return replace(chosen, is_ratio=any(each.is_ratio for each in given))
            case "abs", [only]:
                return replace(only, number=abs(only.number))
            case "round", [only]:
                return amounts.rounded(only, Amount(Decimal(0)))
            case "round", [only, places]:
                return amounts.rounded(only, places)
        raise InvalidInput(f"{name}() does not take {len(values)} figures.")


def _amount(value: Value) -> Amount:
    if isinstance(value, date):
        raise InvalidInput("A date can only be moved by a period, or taken from another date.")
    return value


def _date(value: Value) -> date:
    if not isinstance(value, date):
        raise InvalidInput(f"{value.shown()} is not a date: write one as 30 June 2027.")
    return value
