"""Text made fit to store, send or log. NUL and half a surrogate pair can be neither stored nor sent.

Every way in replaces those two, so that nothing further in has to think of them.
"""

import re
from collections.abc import Container
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Public(str):
    """A log argument that cannot hold a document's text or name, a question, an answer or a key."""


def storable(text: str) -> str:
    """U+FFFD stands for each, so no other character moves."""
    return _UNSTORABLE.sub("\ufffd", text)


def all_storable(value: Any, except_under: Container[str] = ()) -> Any:
    """The same for all text in lists and dictionaries, however deep, but that under the given keys."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list | tuple):
        return [all_storable(item, except_under) for item in value]
    if isinstance(value, dict):
        return {
            all_storable(key): item if key in except_under else all_storable(item, except_under)
            for key, item in value.items()
        }
    return value
