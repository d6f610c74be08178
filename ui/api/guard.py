"""Keeps other web pages from reading or changing the library through the user's browser."""

import ipaddress
from collections.abc import Set
from urllib.parse import urlsplit

from starlette.datastructures import Headers

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
LANDING_PATHS = ("/", "/sign-in")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def not_local(headers: Headers, hosts: Set[str]) -> str | None:
    """Why a request may not be served without an account. `hosts` are names besides localhost."""
    # A page can point its own name at 127.0.0.1, and is then no longer cross-origin.
    if _hostname(headers.get("host", "").lower()) not in LOOPBACK_NAMES | hosts:
        return "Without accounts, Footnote answers only at localhost: the request's Host is another."
    callers = ",".join(headers.getlist("x-forwarded-for") + headers.getlist("x-real-ip")).split(",")
    if not all(is_loopback(caller.strip()) for caller in callers if caller.strip()):
        return "Without accounts, Footnote answers only this computer. Add one with `rag users add NAME`."
    return None


def from_another_page(headers: Headers, path: str) -> str | None:
    # No page can set X-Forwarded-Host on another site's request: its preflight would be refused here.
    hosts = (headers.get("host", ""), headers.get("x-forwarded-host", "").partition(",")[0].strip())
    origins = {f"{scheme}://{host}".lower() for scheme in ("http", "https") for host in hosts if host}
    site = headers.get("sec-fetch-site")
    if site != "same-origin" and "origin" in headers and headers["origin"].lower() not in origins:
        return (
            "Footnote does not answer other web pages: the request's Origin is another. "
            "A reverse proxy must pass on the Host header, with its port."
        )
    # Images and scripts are fetched without an Origin. A link to the page itself is harmless.
    followed_link = headers.get("sec-fetch-dest") == "document" and path in LANDING_PATHS
    if site in ("cross-site", "same-site") and not followed_link:
        return "Footnote does not answer other web pages."
    return None


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
