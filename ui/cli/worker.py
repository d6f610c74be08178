"""`rag worker`."""

import signal
import threading
from argparse import Namespace
from contextlib import suppress

from rag.errors import InvalidInput
from rag.settings import Settings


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
