"""A user's corrections to what a document was taken to be."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from rag.errors import InvalidInput
from rag.library.remembering import until_a_deletion
from rag.text.names import one_line
from rag.types import About

LONGEST = 200  # characters of a title, a thread or a name
LONGEST_LABEL = 60  # of a kind, a period or a role
LONGEST_HOLDERS = 2_000  # of all who have one role
MOST_NAMES = 50


@until_a_deletion
def corrected(found: str | None, corrections: str | None) -> About:
    """From the two as they are stored. Every question asks this of every document."""
    return About.model_validate(json.loads(found or "{}") | json.loads(corrections or "{}"))


def is_of_kind(found: str | None, corrections: str | None, kind: str) -> bool:
    """For a kind in plain letters. Most documents need no parsing to tell."""
    return (kind in (found or "") or bool(corrections)) and corrected(found, corrections).kind == kind


def corrected_fields(corrections: str | None) -> list[str]:
    return list(json.loads(corrections)) if corrections else []


def checked(changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """Tidied. A field that is None goes back to what was found, as all do if `changes` is."""
    if changes is None:
        return dict.fromkeys(About.model_fields)
    if not isinstance(changes, Mapping):
        raise InvalidInput('`about` must be fields and their values, such as {"kind": "contract"}.')
    if unknown := [field for field in changes if field not in About.model_fields]:
        known = ", ".join(About.model_fields)
        raise InvalidInput(f"`about` has no field “{str(unknown[0])[:LONGEST_LABEL]}”. It has {known}.")
    return {field: None if value is None else _CHECKS[field](value) for field, value in changes.items()}


def with_changes(corrections: str | None, changes: Mapping[str, Any]) -> str | None:
    """What to store. An empty text says that the document has none, which is stored as null."""
    fields = json.loads(corrections or "{}")
    for field, value in changes.items():
        if value is None:
            fields.pop(field, None)
        else:
            fields[field] = None if value == "" else value
    return json.dumps(fields, ensure_ascii=False) if fields else None


def _text(value: object, what: str, longest: int = LONGEST) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{what} must be text.")
    if len(text := one_line(value)) > longest:
        raise InvalidInput(f"{what} may have {longest:,} characters at most.")
    return text


def _names(value: object) -> list[str]:
    if not isinstance(value, list | tuple):
        raise InvalidInput('The names must be a list, such as ["Acme Ltd", "Acme"].')
    if len(value) > MOST_NAMES:
        raise InvalidInput(f"A document may have {MOST_NAMES} names at most.")
    return list(dict.fromkeys(filter(None, (_text(name, "A name") for name in value))))


def _roles(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise InvalidInput('The roles must each have a name, such as {"Tenant": "Acme Ltd"}.')
    if len(value) > MOST_NAMES:
        raise InvalidInput(f"A document may have {MOST_NAMES} roles at most.")
    roles = {
        _text(role, "A role", LONGEST_LABEL): _text(name, "A role's name", LONGEST_HOLDERS)
        for role, name in value.items()
    }
    if not all(role and name for role, name in roles.items()):
        raise InvalidInput("Each role needs both its word and a name, as in “Tenant: Acme Ltd”.")
    return roles


def _date(value: object) -> str:
    text = _text(value.isoformat() if isinstance(value, date) else value, "The date")
    try:
        if text and not re.fullmatch(r"[0-9]{4}(?:-[0-9]{2}){0,2}", text):
            raise ValueError
        date.fromisoformat(f"{text or 2000}-01-01"[:10])
    except ValueError:
        raise InvalidInput(f"“{text}” is no date. Write it as 2027-03-31, or as 2027-03 or 2027.") from None
    return text


def _language(value: object) -> str:
    code = _text(value, "The language").lower()
    if code and not re.fullmatch("[a-z]{2,3}", code):
        raise InvalidInput(f"“{code}” is no language's code. Give one such as en, de or zh.")
    return code


_CHECKS: dict[str, Callable[[object], object]] = {
    "title": lambda value: _text(value, "The title"),
    "kind": lambda value: _text(value, "The kind", LONGEST_LABEL),
    "names": _names,
    "roles": _roles,
    "date": _date,
    "period": lambda value: _text(value, "The period", LONGEST_LABEL),
    "language": _language,
    "thread": lambda value: _text(value, "The thread"),
}
