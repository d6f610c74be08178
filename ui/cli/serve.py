"""`rag serve`."""

import signal
from argparse import Namespace
from contextlib import suppress

from rag.settings import Settings


def serve(settings: Settings, args: Namespace) -> int:
    # uvicorn raises the signal again when it has stopped, and the default would leave the stores unclosed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from ui import server

        server.serve(settings, args.host, args.port, open_browser=not args.no_browser)
    return 0
