"""Where a provider is, and how to connect to it."""

import ipaddress
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import truststore

from rag.errors import ProviderError
from rag.providers.vendors import STAYS_HERE, Vendor
from rag.settings import Settings

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Endpoint:
    vendor: Vendor
    url: str
    key: str | None = field(default=None, repr=False)
    workspace: str | None = None

    @property
    def host(self) -> str:
        """For messages, so without any password that the address holds."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def on_loopback(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    @property
    def local(self) -> bool:
        return self.on_loopback and not self.vendor.hosted

    @property
    def privacy(self) -> str:
        if self.local:
            return STAYS_HERE
        return f"sent to {self.vendor.label if self.vendor.hosted else self.host}"

    @property
    def name(self) -> str:
        """The subject of a sentence."""
        return f"The server at {self.host}" if self.vendor.name == "compatible" else self.vendor.label

    @property
    def workspace_header(self) -> dict[str, str]:
        return {"anthropic-workspace-id": self.workspace} if self.workspace else {}

    def client_options(self, seconds: float | None = None) -> dict[str, Any]:
        """For an httpx or httpx2 client that waits `seconds` for each read.

        A client lasts for one request, so that none is shared between event loops.
        """
        # A local model may take minutes to load and to read the prompt.
        seconds = seconds or (180 if self.vendor.hosted else 900)
        return {
            "timeout": (min(seconds, CONNECT_SECONDS), seconds, seconds, seconds),
            "verify": truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            "trust_env": not self.on_loopback,  # HTTP_PROXY would carry local prompts off the machine
            "follow_redirects": False,  # and so could a redirect
        }


def address(vendor: Vendor, settings: Settings) -> str:
    variable = vendor.variable("BASE_URL")
    given = getattr(settings, variable.lower())
    if vendor.name == "ollama" and not given:
        variable, given = "OLLAMA_HOST", settings.ollama_host or "127.0.0.1"
    if not given:
        raise ProviderError(f"Set {variable} to the server's address, such as http://localhost:8080/v1.")
    try:
        url = _ollama_url(given) if vendor.name == "ollama" else given
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise ProviderError(f"{variable} is not a valid address. Write it as http://host:port or https://host.")


def _ollama_url(given: str) -> str:
    """Ollama's own rules: a bare host means port 11434, but http://host means 80."""
    bare = "://" not in given
    parts = urlsplit(f"http://{given}" if bare else given)
    # OLLAMA_HOST is also the server's bind address, and "every interface" is no place to connect to.
    host = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname) or str(parts.hostname)
    port = parts.port or (11434 if bare else None)
    login, at, _ = parts.netloc.rpartition("@")
    netloc = login + at + (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{parts.scheme}://{netloc}{parts.path}"
