"""Where a provider is, and how to connect to it."""

import ipaddress
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import truststore

from rag.vendors import STAYS_HERE, Vendor

CONNECT_SECONDS = 10


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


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
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def local(self) -> bool:
        return self.on_loopback and not self.vendor.hosted

    def recipient(self, cloud: bool = False) -> str | None:
        """Who gets a prompt; None if it stays here. `cloud`: the model is one that Ollama passes on."""
        if self.vendor.hosted:
            is_own = self.url == self.vendor.base_url or self.on_loopback  # where a proxy passes it on
            return self.vendor.label if is_own else self.host
        return " and ".join([self.host] * (not self.local) + ["Ollama's cloud"] * cloud) or None

    def privacy(self, cloud: bool = False) -> str:
        return f"sent to {name}" if (name := self.recipient(cloud)) else STAYS_HERE

    @property
    def name(self) -> str:
        """The subject of a sentence."""
        return f"The server at {self.host}" if self.vendor.name == "compatible" else self.vendor.label

    @property
    def workspace_header(self) -> dict[str, str]:
        return {"anthropic-workspace-id": self.workspace} if self.workspace else {}

    @property
    def headers(self) -> dict[str, str]:
        """For a request that no SDK makes."""
        return (self.vendor.key_headers(self.key) if self.key else {}) | self.workspace_header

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
