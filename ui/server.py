"""Wires the services, the HTTP API and the page into one server."""

import ipaddress
import os
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from rag.errors import InvalidInput, Unavailable
from rag.services import Services
from rag.settings import Settings
from ui.api.app import create_api

SHUTDOWN_SECONDS = 2  # an open page never closes its event stream by itself


def serve(
    settings: Settings, host: str, port: int, open_browser: bool, on_ready: Callable[[], None] = lambda: None
) -> None:
    """Run until interrupted."""
    with Services(settings) as services, _listen(host, port) as listener:
        url = _url(listener)
        services.folder.announce(url)
        # Importing Gradio keeps one core busy for seconds. The models and the browser start on the others.
        services.warm_up()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        from ui.web.page import mount_page

        app = mount_page(create_api(services, {host}), services)
        print(f"Footnote is at {url} and keeps its data in {settings.data_dir}. Ctrl-C stops it.", flush=True)
        on_ready()
        _server(app).run([listener])


@contextmanager
def background_api(services: Services) -> Iterator[str]:
    """The API alone, on a free port, for as long as the block lasts. Gives its address."""
    with _listen("127.0.0.1", 0) as listener:
        server = _server(create_api(services))
        thread = threading.Thread(target=server.run, args=[[listener]], name="api", daemon=True)
        thread.start()
        url = _url(listener)
        services.folder.announce(url)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _server(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=SHUTDOWN_SECONDS)
    )


def _listen(host: str, port: int) -> socket.socket:
    """Bound before the slow start, so that a taken port is reported at once and early callers wait."""
    if not _is_loopback(host):
        raise InvalidInput(
            f"Footnote has no accounts, so listening on {host} would open your documents to the network. "
            "Use 127.0.0.1, and an SSH tunnel to reach it from elsewhere."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise Unavailable(
            f"Port {port} on {host} cannot be used: {reason}. Choose another with --port."
        ) from error
    # asyncio sets this only on sockets of its own making; without it, small replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
