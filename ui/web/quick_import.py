"""Imports Gradio without two costs of its import that the page has no use for."""

import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def import_gradio() -> None:
    """Call it before anything else imports Gradio. One that is laid out otherwise imports as usual."""
    finder = _Finder()
    # A new list each time, since other threads may be going through the old one.
    sys.meta_path = [finder, *sys.meta_path]
    try:
        import_module("gradio")
    finally:
        sys.meta_path = [other for other in sys.meta_path if other is not finder]


class _Finder:
    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "mcp" and threading.get_ident() == self._thread:
            # Gradio loads the SDK if it is installed, for an MCP server of its own that stays off.
            raise ModuleNotFoundError("The MCP SDK is not for Gradio.", name=name)
        if name == "gradio.component_meta":
            spec = PathFinder.find_spec(name, path, target)
            if spec and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _WithoutStubs(name, spec.loader.path)
                return spec
        return None


class _WithoutStubs(SourceFileLoader):
    """At every import, Gradio parses each component's source to rewrite the .pyi file beside it."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_args, **_kwargs: None
