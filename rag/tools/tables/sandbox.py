"""Runs a model's query in a process of its own.

DuckDB's memory limit does not cover one huge string or list, and it cannot be interrupted inside a function.
"""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import suppress
from typing import cast

import psutil

from rag.tools.tables import database
from rag.tools.tables.database import QueryFailed, QueryResult, Tables

SECONDS = 20
MEGABYTES = 1024


async def run_confined(
    tables: Tables, query: str, seconds: float = SECONDS, megabytes: int = MEGABYTES
) -> QueryResult:
    """Cancelling it ends the process."""
    request = await asyncio.to_thread(json.dumps, [tables, [query]])
    pipe = subprocess.PIPE
    child = subprocess.Popen(
        [sys.executable, "-P", database.__file__], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    )
    talk = asyncio.ensure_future(asyncio.to_thread(child.communicate, request.encode()))
    deadline = time.monotonic() + seconds
    try:
        while not (await asyncio.wait([talk], timeout=0.03))[0]:
            if time.monotonic() > deadline:
                raise QueryFailed(f"The query took longer than {seconds:g} seconds.")
            with suppress(psutil.Error):
                if psutil.Process(child.pid).memory_info().rss > megabytes * 2**20:
                    raise QueryFailed(f"The query needed more than {megabytes:,} MB of memory.")
    finally:
        child.kill()
    if child.returncode:
        raise QueryFailed("The database stopped while it ran the query.")
    reply = json.loads(talk.result()[0])
    if isinstance(reply, str):
        raise QueryFailed(reply)
    return cast(QueryResult, reply)
