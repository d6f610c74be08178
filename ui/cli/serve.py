"""`rag serve`."""

import gc
import signal
from argparse import Namespace
from contextlib import suppress

from rag.settings import Settings


def serve(settings: Settings, args: Namespace) -> int:
    # uvicorn raises the signal again when it has stopped, and the default would leave the stores unclosed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.disable()  # imports leave little garbage, and looking for it takes an eighth of the start
    try:
        with suppress(KeyboardInterrupt):
            from ui import server

            server.serve(
                settings,
                args.host,
                args.port,
                not args.no_browser,
                _resume_collecting,
                in_container=args.in_container,
            )
    finally:
        gc.enable()
    return 0


def _resume_collecting() -> None:
    gc.freeze()  # or each full collection would stop every thread to look through the imported modules
    gc.enable()
