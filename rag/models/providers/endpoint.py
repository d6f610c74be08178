"""Where a provider is, from the settings and the keys pasted in the page, and how to connect to it."""

import ipaddress
import os
import re
import socket
import ssl
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import truststore

from rag.errors import InvalidInput, ProviderError, Unavailable
from rag.settings import Settings
from rag.vendors import STAYS_HERE, Vendor


def is_well_formed(key: str) -> bool:
    """Anything else cannot go in a header, and the HTTP library's complaint would quote it."""
    return re.fullmatch(r"[!-~]{1,4096}", key) is not None


class KeyStore:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "keys"

    def get(self, provider: str) -> str | None:
        try:
            return self._path(provider).read_text("ascii", errors="replace").strip() or None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unavailable(f"Cannot read the keys in {self._folder}: {error.strerror}.") from None

    def save(self, provider: str, key: str) -> None:
        key = key.strip()
        if not is_well_formed(key):
            raise InvalidInput("That is not a key: a key is one word of plain characters. Copy it again.")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=self._folder)  # created with mode 0600
            try:
                with os.fdopen(handle, "w", encoding="ascii") as file:
                    file.write(key)
                Path(draft).replace(self._path(provider))
            finally:
                Path(draft).unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot save the key in {self._folder}: {error.strerror}.") from None

    def forget(self, provider: str) -> None:
        self._path(provider).unlink(missing_ok=True)

    def _path(self, provider: str) -> Path:
        return self._folder / f"{provider}-local"


CONNECT_SECONDS = 10
KNOCK_SECONDS = 0.1  # on loopback the system accepts for a server, however busy that is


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

    def is_listening(self) -> bool:
        """For a server on this computer. Windows takes two seconds to refuse a connection.

        It blocks, since a timer on a busy event loop would give up on a server that is there.
        """
        parts = urlsplit(self.url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        try:
            with socket.create_connection((parts.hostname, port), KNOCK_SECONDS):
                return True
        except OSError:
            return False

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


def endpoint_of(vendor: Vendor, settings: Settings) -> Endpoint:
    """Raises ProviderError if the key or the address is missing or malformed."""
    key, variable = key_of(vendor, settings), vendor.variable("API_KEY")
    if vendor.hosted and not key:
        cure = f"Set {variable}, or paste a key in the page. Get one at {vendor.key_url}."
        raise ProviderError(f"{vendor.label} needs a key. {cure}", type="missing_key")
    if key and not is_well_formed(key):
        raise ProviderError(
            f"{variable} holds a space or an odd character. Copy it again.", type="missing_key"
        )
    workspace = settings.anthropic_workspace_id if vendor.name == "anthropic" else None
    return Endpoint(vendor, address(vendor, settings), key, workspace)


def key_of(vendor: Vendor, settings: Settings) -> str | None:
    """A pasted key comes first."""
    if not vendor.takes_key:
        return None
    secret = getattr(settings, f"{vendor.name}_api_key")
    return KeyStore(settings.data_dir).get(vendor.name) or (secret.get_secret_value() if secret else None)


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
