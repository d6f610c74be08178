"""Ctrl-C ends a command soon, and without a traceback."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # as a shell reports Ctrl-C
GRACE_SECONDS = 4.0


@contextmanager
def bounded_interrupt() -> Iterator[None]:
    """Python would wait for a thread that is downloading a model. The stores survive a sudden end."""

    def interrupt(*_signal: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends it at once
        deadline = threading.Timer(GRACE_SECONDS, os._exit, [INTERRUPTED])
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    logging.getLogger("uvicorn.error").addFilter(_is_news)
    # A background job is meant to ignore it, and only the main thread may set a handler.
    ours = threading.current_thread() is threading.main_thread()
    if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_news(record: logging.LogRecord) -> bool:
    """uvicorn logs each request that it cancels while stopping as an error, with a traceback."""
    cancelled = record.exc_info and not isinstance(record.exc_info[1], Exception | None)
    return not cancelled and "graceful shutdown exceeded" not in str(record.msg)
