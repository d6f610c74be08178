"""Downloads one address, within limits.

It opens its own sockets. An HTTP client would look the host up again after the check, and its timeouts start
anew with every byte.
"""

import base64
import gzip
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse, IncompleteRead, responses
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore

from rag.library.links.addresses import LinkFailed, LinkRefused, check, parse, port_of, resolve
from rag.library.uploads import MB
from rag.version import __version__

SECONDS = 60.0  # for all of it: names, redirects and the download
CONNECT_SECONDS = 10.0  # for each address of a host
MOST_REDIRECTS = 8
MOST_BYTES = 100 * MB
MOST_PAGE_BYTES = 10 * MB
PAGE_TYPES = ("text/html", "application/xhtml+xml")
HEADERS = {
    "User-Agent": f"Footnote/{__version__}",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip",
    "Connection": "close",
}
SAVE_IT = "Open it in your browser, and save it as a file or paste its text."
SIGN_IN = f"The page needs a sign-in, and Footnote sends no cookies or passwords. {SAVE_IT}"

_REDIRECTS = (301, 302, 303, 307, 308)
_VISIBLE_ASCII = bytes(range(33, 127))


@dataclass(frozen=True)
class Fetched:
    url: httpx.URL  # after any redirects
    media_type: str  # empty if the server named none
    charset: str | None
    file_name: str | None


def connect(address: str, port: int, seconds: float) -> socket.socket:
    return socket.create_connection((address, port), seconds)


def fetch(url: httpx.URL, to: Path, private_hosts: Set[str]) -> Fetched:
    deadline = time.monotonic() + SECONDS
    for _ in range(MOST_REDIRECTS + 1):
        with _explained(url, deadline), _get(url, private_hosts, deadline) as response:
            location = response.getheader("Location")
            if response.status not in _REDIRECTS or not location:
                _check_status(response)
                fetched = _described(url, response)
                _save(response, to, MOST_PAGE_BYTES if fetched.media_type in PAGE_TYPES else MOST_BYTES)
                _left(deadline)  # a connection that was cut for time looks like a body's end
                return fetched
        url = _redirected(url, location)
    raise LinkFailed(
        f"The address redirects more than {MOST_REDIRECTS} times. It may need cookies. {SAVE_IT}"
    )


def _redirected(url: httpx.URL, location: str) -> httpx.URL:
    try:
        return parse(quote(location.encode("latin-1"), _VISIBLE_ASCII), url)
    except LinkRefused as error:
        raise LinkRefused(f"The address redirects to one that is refused. {error.message}") from None


@contextmanager
def _get(url: httpx.URL, private_hosts: Set[str], deadline: float) -> Iterator[HTTPResponse]:
    host, port = url.raw_host.decode(), port_of(url)
    addresses = _resolved(host, port, deadline)
    check(url, addresses, private_hosts)
    proxy = None if all(ip_address(each).is_loopback for each in addresses) else _proxy_for(url)
    with ExitStack() as opened:
        if proxy:
            line = opened.enter_context(_to_proxy(proxy, deadline))
        else:
            line = opened.enter_context(_connected(addresses, port, deadline))
        opened.enter_context(_cut_at(line, deadline))
        if proxy:
            _tunnel(line, proxy, min(addresses, key=lambda each: ":" in each), port)
        if url.scheme == "https":
            context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            line = opened.enter_context(context.wrap_socket(line, server_hostname=host))
        headers = {"Host": url.netloc.decode()} | HEADERS
        yield opened.enter_context(_ask(line, "GET", url.raw_path.decode(), headers))


def _resolved(host: str, port: int, deadline: float) -> list[str]:
    """In a thread, since the system's resolver takes no time limit."""
    found: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            found.set_result(resolve(host, port))
        except (OSError, UnicodeError):
            found.set_result([])

    threading.Thread(target=look_up, name="link-lookup", daemon=True).start()
    if not (addresses := found.result(_left(deadline))):
        raise LinkFailed(f"The host {host} was not found. Check the address, and this computer's connection.")
    return addresses


def _connected(addresses: Sequence[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return connect(address, port, min(CONNECT_SECONDS, _left(deadline)))
    return connect(addresses[-1], port, min(CONNECT_SECONDS, _left(deadline)))


@contextmanager
def _cut_at(line: socket.socket, deadline: float) -> Iterator[None]:
    """Ends whatever waits on the connection then."""
    line.settimeout(_left(deadline))
    with line.dup() as twin:  # TLS takes the socket itself over

        def cut() -> None:
            with suppress(OSError):
                twin.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(_left(deadline), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _proxy_for(url: httpx.URL) -> httpx.URL | None:
    proxies = getproxies()
    given = proxies.get(url.scheme) or proxies.get("all")
    if not given or proxy_bypass(url.netloc.decode()):
        return None
    with suppress(httpx.InvalidURL):
        proxy = httpx.URL(given if "://" in given else f"http://{given}")
        if proxy.scheme == "http" and proxy.host:
            return proxy
    raise LinkFailed("A proxy is set, and links can go only through one whose address begins with http://.")


def _to_proxy(proxy: httpx.URL, deadline: float) -> socket.socket:
    port = port_of(proxy)
    try:
        return _connected(_resolved(proxy.raw_host.decode(), port, deadline), port, deadline)
    except (OSError, LinkFailed):
        raise LinkFailed(f"The proxy at {proxy.host} cannot be reached.") from None


def _tunnel(line: socket.socket, proxy: httpx.URL, address: str, port: int) -> None:
    """To the address that was checked. Given the name, the proxy might resolve it to another."""
    target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    headers = {"Host": target}
    if proxy.userinfo:
        secret = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        headers["Proxy-Authorization"] = f"Basic {secret}"
    with _ask(line, "CONNECT", target, headers) as response:
        if response.status != 200:
            raise LinkFailed(f"The proxy at {proxy.host} refused a tunnel ({response.status}). {SAVE_IT}")


@contextmanager
def _ask(line: socket.socket, method: str, target: str, headers: dict[str, str]) -> Iterator[HTTPResponse]:
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    line.sendall("\r\n".join([*lines, "", ""]).encode())
    with closing(HTTPResponse(line, method=method)) as response:
        response.begin()
        while response.status in (102, 103):  # http.client passes over 100 only
            response.headers = None  # type: ignore[assignment]
            response.begin()
        yield response


def _check_status(response: HTTPResponse) -> None:
    status = f"{response.status} {responses.get(response.status, '')}".strip()
    if response.status in (401, 511):
        raise LinkFailed(SIGN_IN)
    if response.status == 403:
        raise LinkFailed(f"The site answered {status}. It needs a sign-in, or turns programs away. {SAVE_IT}")
    if response.status not in (200, 203):
        raise LinkFailed(f"The site answered {status}.")


def _described(url: httpx.URL, response: HTTPResponse) -> Fetched:
    headers = response.headers
    media_type = headers.get_content_type() if "/" in headers.get("Content-Type", "") else ""
    name = headers.get_filename()
    with suppress(UnicodeError):  # headers are read as Latin-1, and most servers mean UTF-8
        name = name and name.encode("latin-1").decode()
    return Fetched(url, media_type, headers.get_content_charset(), name)


def _save(response: HTTPResponse, to: Path, most: int) -> None:
    too_large = LinkFailed(f"It is larger than the limit of {most // MB} MB. Download it, and add the file.")
    if (response.length or 0) > most:
        raise too_large
    encoding = (response.getheader("Content-Encoding") or "").strip().lower()
    is_packed = encoding in ("gzip", "x-gzip")
    if not is_packed and encoding not in ("", "identity", "none"):
        raise LinkFailed(f"The site sent it compressed in a way that was not asked for. {SAVE_IT}")
    body = gzip.GzipFile(fileobj=response, mode="rb") if is_packed else response
    with to.open("wb") as file:
        while piece := body.read(2**16):
            if file.tell() + len(piece) > most:
                raise too_large
            file.write(piece)
    if response.length:
        raise IncompleteRead(b"")


@contextmanager
def _explained(url: httpx.URL, deadline: float) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, EOFError, ValueError, zlib.error) as error:
        if time.monotonic() >= deadline:
            why = f"took longer than the limit of {SECONDS:g} seconds"
        elif isinstance(error, ssl.SSLCertVerificationError):
            why = "has a certificate that this computer does not trust for it"
        elif isinstance(error, ssl.SSLError):
            why = "could not set up a secure connection"
        elif isinstance(error, TimeoutError):
            why = "did not answer"
        elif isinstance(error, OSError) and error.strerror:
            why = f"could not be read: {error.strerror}"
        else:
            why = "sent an answer that is damaged or cut short"
        raise LinkFailed(f"{url.host} {why}.") from None
