"""`rag mcp`."""

from argparse import Namespace
from contextlib import closing

from rag.settings import Settings
from ui.mcp.clients import Clients
from ui.mcp.server import create_server


def mcp(settings: Settings, args: Namespace) -> int:
    """Serves until the host closes standard input. The library is not opened before the first call."""
    with closing(Clients(settings)) as clients:
        create_server(clients, args.collection).run("stdio")
    return 0
