"""Wires the services, the HTTP API and the page into one server."""

import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from rag.errors import InvalidInput, Unavailable
from rag.services import Services
from rag.settings import Settings
from ui.api.access import is_loopback
from ui.api.app import create_api
from ui.web.quick_import import import_gradio

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 2  # an open page never closes its event stream by itself
# A question gets the interpreter back hundreds of times, and by default waits 5 ms each for a busy thread.
SWITCH_SECONDS = 0.0005
EVERY_INTERFACE = "0.0.0.0"
CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))  # Docker's and Podman's


def serve(
    settings: Settings,
    host: str,
    port: int,
    open_browser: bool,
    on_ready: Callable[[], None] = lambda: None,
    in_container: bool = False,
) -> None:
    """Run until interrupted. `in_container` widens where it listens, but not the names that it answers to."""
    with (
        Services(settings) as services,
        _listen(allowed_host(services, host, in_container), port) as listener,
    ):
        url = _announce(services, listener)
        # Importing Gradio keeps one core busy for seconds. The models and the browser start on the others.
        services.warm_up()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        import_gradio()
        from ui.web.page import mount_page

        app = mount_page(create_api(services, {host}), services)
        print(f"Footnote is at {url} and keeps its data in {settings.data_dir}. Ctrl-C stops it.", flush=True)
        sys.setswitchinterval(SWITCH_SECONDS)
        on_ready()
        _server(app).run([listener])


@contextmanager
def background_api(services: Services, app: FastAPI | None = None) -> Iterator[str]:
    """The API alone, or else `app`, on a free port for as long as the block lasts. Gives its address."""
    with _listen("127.0.0.1", 0) as listener:
        server = _server(app or create_api(services))
        thread = threading.Thread(target=server.run, args=[[listener]], name="api", daemon=True)
        thread.start()
        url = _announce(services, listener)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _announce(services: Services, listener: socket.socket) -> str:
    """Tells commands where this process is. Gives its address."""
    url = _url(listener) + services.settings.root_path.rstrip("/")
    services.folder.announce(url, services.sessions.folder_pass)
    return url


def _server(app: FastAPI) -> uvicorn.Server:
    # Without its own log: that would print exceptions' messages, and addresses hold search words.
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def allowed_host(services: Services, host: str, in_container: bool) -> str:
    """The address to listen on."""
    has_accounts = services.sessions.required()
    if not (has_accounts or is_loopback(host)):
        raise InvalidInput(
            f"Footnote has no accounts, so listening on {host} would open your documents to the network. "
            "Add one first, with `rag users add NAME`."
        )
    if in_container:
        if not any(mark.exists() for mark in CONTAINER_MARKS):
            raise InvalidInput(
                "This is not a Docker or Podman container, so --in-container would open your documents "
                "to the network. Leave it out."
            )
        host = EVERY_INTERFACE  # a published port does not arrive on the container's loopback
    if in_container and not has_accounts:
        log.warning("Footnote listens on all of this container's addresses. Publish it on 127.0.0.1 only.")
    elif not is_loopback(host):
        log.warning("Footnote speaks plain HTTP. Put a reverse proxy with HTTPS in front of it.")
    return host


def _listen(host: str, port: int) -> socket.socket:
    """Bound before the slow start, so that a taken port is reported at once and early callers wait."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise Unavailable(
            f"Port {port} on {host} cannot be used: {reason}. Choose another with --port."
        ) from error
    # asyncio sets this only on sockets of its own making; without it, small replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {EVERY_INTERFACE: "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
