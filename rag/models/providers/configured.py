"""A provider's address and key, from the settings and the keys pasted in the page."""

from urllib.parse import urlsplit

from rag.errors import ProviderError
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.keys import KeyStore, is_well_formed
from rag.settings import Settings
from rag.vendors import Vendor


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
