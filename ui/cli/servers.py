"""`rag serve`, `worker` and `mcp`: the commands that run until they are stopped."""

import gc
import signal
import threading
from argparse import Namespace
from contextlib import closing, suppress

from rag.errors import InvalidInput
from rag.settings import Settings


def serve(settings: Settings, args: Namespace) -> int:
    # uvicorn raises the signal again when it has stopped, and the default would leave the stores unclosed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.disable()  # imports leave little garbage, and looking for it takes an eighth of the start
    try:
        with suppress(KeyboardInterrupt):
            from ui import server

            server.serve(
                settings, args.host, args.port, not args.no_browser, _resume_collecting, args.in_container
            )
    finally:
        gc.enable()
    return 0


def _resume_collecting() -> None:
    gc.freeze()  # or each full collection would stop every thread to look through the imported modules
    gc.enable()


def worker(settings: Settings, args: Namespace) -> int:
    """Reads and indexes a shared library's files until it is stopped. Another process takes over its job."""
    if not settings.shared:
        raise InvalidInput(
            "A worker needs both DATABASE_URL and QDRANT_URL. Without them, `rag serve` does all the work."
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from rag.services import Services

        with Services(settings) as services:
            services.indexer.index()  # a worker that cannot work says so and ends, rather than holding jobs
            print(f"The worker is ready, on {settings.data_dir}. Ctrl-C stops it.", flush=True)
            threading.Event().wait()
    return 0


def mcp(settings: Settings, args: Namespace) -> int:
    """Serves until the host closes standard input. The library is not opened before the first call."""
    from ui.mcp.clients import Clients
    from ui.mcp.server import create_server

    with closing(Clients(settings)) as clients:
        create_server(clients, args.collection).run("stdio")
    return 0
