"""What makes a list of columns valid."""

import hashlib
import json
import textwrap
from collections.abc import Sequence

from rag.errors import InvalidInput, NotFound
from rag.text.names import one_line
from rag.types import Column

MOST_COLUMNS = 50
MOST_CHOICES = 50
LONGEST_NAME = 100
LONGEST_QUESTION = 1000


def checked_columns(columns: Sequence[Column]) -> list[Column]:
    """Tidied. A missing name is taken from the question, and a missing question from the name."""
    if not columns:
        raise InvalidInput("A grid needs at least one column.")
    if len(columns) > MOST_COLUMNS:
        raise InvalidInput(f"A grid may have {MOST_COLUMNS} columns at most, and this has {len(columns):,}.")
    checked: dict[str, Column] = {}
    for number, given in enumerate(columns, 1):
        column = _checked(given, number)
        if column.name.casefold() in checked:
            raise InvalidInput(f"Two columns are called “{column.name}”. Give each a name of its own.")
        checked[column.name.casefold()] = column
    return list(checked.values())


def _checked(column: Column, number: int) -> Column:
    name, question = one_line(column.name), one_line(column.question)
    question = question or name
    if not any(map(str.isalnum, question)):
        raise InvalidInput(f"Column {number} needs a question.")
    if len(name) > LONGEST_NAME:
        raise InvalidInput(f"Column {number}'s name may have {LONGEST_NAME} characters at most.")
    if len(question) > LONGEST_QUESTION:
        raise InvalidInput(f"Column {number}'s question may have {LONGEST_QUESTION:,} characters at most.")
    name = name or textwrap.wrap(question, LONGEST_NAME, max_lines=1, placeholder="…")[0]
    distinct: dict[str, str] = {}
    for choice in filter(None, map(one_line, column.choices)):
        distinct.setdefault(choice.casefold(), choice)
    choices = list(distinct.values())
    if column.type != "choice" and choices:
        raise InvalidInput(f"The column “{name}” has choices, so its type must be `choice`.")
    if column.type == "choice" and not 2 <= len(choices) <= MOST_CHOICES:
        raise InvalidInput(f"The column “{name}” needs from 2 to {MOST_CHOICES} different choices.")
    if any(len(each) > LONGEST_NAME for each in choices):
        raise InvalidInput(f"A choice of the column “{name}” may have {LONGEST_NAME} characters at most.")
    return column.model_copy(update={"name": name, "question": question, "choices": choices})


def wording(column: Column) -> str:
    """A hash of what its cells depend on, which its name is no part of."""
    asked = json.dumps([column.question, column.type, sorted(column.choices)])
    return hashlib.sha256(asked.encode()).hexdigest()[:16]


def column_called(columns: Sequence[Column], wanted: str) -> Column:
    """By its id or its name."""
    known = {each.name.casefold(): each for each in columns} | {each.id: each for each in columns}
    if found := known.get(one_line(wanted).casefold()):
        return found
    raise NotFound(f"The grid has no column “{wanted}”.")
