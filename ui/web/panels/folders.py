"""The folders that the open collection follows."""

from collections.abc import Callable
from typing import Any

from rag.services import Services


class FolderActions:
    def __init__(self, services: Services) -> None:
        self.all: list[Callable[..., Any]] = []
