"""Lets one cell fail without its row."""

import asyncio
from collections.abc import Callable

from rag.errors import Forbidden, Unavailable
from rag.events import to_failure
from rag.grids.types import Cell
from storage.errors import StorageError

NOT_THE_CELLS = (Unavailable, Forbidden, StorageError)  # faults that the next cell would meet too


async def alone(work: Callable[..., Cell], *arguments: object) -> Cell:
    """In a thread. An error gives a failed cell, so that no call to a model is made again for the others."""
    try:
        return await asyncio.to_thread(work, *arguments)
    except NOT_THE_CELLS:
        raise
    except Exception as error:
        return Cell(state="failed", reason=to_failure(error).message)
