"""Footnote: answers from your own documents. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rag import events
    from rag.errors import FootnoteError
    from rag.footnote import Footnote
    from rag.grids.types import Cell, Grid
    from rag.settings import Settings
    from rag.types import Answer, Card, Checked, Column, Document, Passage, Picture, Sentence, Source

__all__ = [
    "Answer",
    "Card",
    "Cell",
    "Checked",
    "Column",
    "Document",
    "Footnote",
    "FootnoteError",
    "Grid",
    "Passage",
    "Picture",
    "Sentence",
    "Settings",
    "Source",
    "events",
]

_MODULES = {"Footnote": "footnote", "FootnoteError": "errors", "Settings": "settings"}
_MODULES |= dict.fromkeys(("Cell", "Grid"), "grids.types")


def __getattr__(name: str) -> Any:
    # On demand, so that the command line and the file reader's process start without LlamaIndex.
    if name == "events":
        return import_module("rag.events")
    if name in __all__:
        return getattr(import_module(f"rag.{_MODULES.get(name, 'types')}"), name)
    raise AttributeError(f"module 'rag' has no attribute {name!r}")
