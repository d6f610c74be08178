"""Where a provider is, and how to connect to it."""

import ipaddress
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import truststore

from rag.providers.vendor import STAYS_HERE, Vendor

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
