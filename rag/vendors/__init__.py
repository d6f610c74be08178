"""What differs between providers, as data: a module with a `VENDOR` each. Settings are made from them."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

QUOTES = "quotes"
STAYS_HERE = "stays on this computer"

# Beside text, a model may call tools, reply by a JSON schema, and take images.
Capability = Literal["tools", "schema", "images"]
EVERY_MODEL = ""


@dataclass(frozen=True)
class Limits:
    prompt_tokens: int  # the most that a prompt may hold, with room left for the answer
    answer_tokens: int
    passages: int  # how many passages suit this provider
    wait: str = "balanced"  # the one that they are for
    # Where they are known.
    tokens_a_second: float | None = None  # how fast the model reads
    tokens_a_minute: int | None = None  # what the account allows
    tokens_a_day: int | None = None


# A small model on a CPU reads slowly, so every passage delays the first word.
SMALL = Limits(prompt_tokens=2100, answer_tokens=1024, passages=5)
# Reasoning is paid for out of the answer's tokens.
LARGE = Limits(prompt_tokens=12_000, answer_tokens=8192, passages=10)


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"}


@dataclass(frozen=True)
class Vendor:
    name: str  # its module's name, and in capitals the start of its variables
    label: str
    limits: Limits  # of a usual request; the wait and the model's window decide how far a prompt may grow
    # The module with its `generate`; imported at the first question, since SDKs load slowly.
    adapter: str = "rag.models.providers.openai_chat"
    base_url: str | None = None  # the default of NAME_BASE_URL
    key_url: str | None = None  # only the hosted services have one
    takes_key: bool = True
    key_headers: Callable[[str], dict[str, str]] = bearer  # for requests that no SDK makes
    models_path: str | None = "models"  # below the address; None if it has no list but `preferred`
    preferred: tuple[str, ...] = ()  # the default model is the first of these that is listed; none is dear
    download_bytes: int | None = None  # of the first of them, where models are downloaded
    not_for_chat: str | None = None  # a pattern for further names in its list that are not offered
    window: int | None = None  # its tokens a minute, and so the most in one request, until its headers tell
    free_day: int | None = None  # the tokens a day of the plan with that allowance
    # Where its list is silent: by a pattern for the name, a model's window and its longest answer.
    windows: Mapping[str, tuple[int, int | None]] = field(default_factory=dict, hash=False)
    # For each capability, a pattern for the names of the models that have it. Its list of models comes first.
    capabilities: Mapping[Capability, str] = field(default_factory=dict, hash=False)
    free: bool = False
    place: int = 50  # in lists of providers, lowest first

    @property
    def hosted(self) -> bool:
        return self.key_url is not None

    def variable(self, suffix: str) -> str:
        return f"{self.name.upper()}_{suffix}"


def _declared_in(name: str) -> Vendor:
    module = import_module(f"{__name__}.{name}")
    vendor = getattr(module, "VENDOR", None)
    if not (name.isidentifier() and name.islower()) or name == QUOTES:
        raise ImportError(f"{module.__name__} needs a name of small letters and digits, other than {QUOTES}.")
    if not isinstance(vendor, Vendor) or vendor.name != name:
        raise ImportError(f"{module.__name__} must set VENDOR to a Vendor named {name!r}.")
    return vendor


_found = [_declared_in(module.name) for module in pkgutil.iter_modules(__path__)]
VENDORS = {vendor.name: vendor for vendor in sorted(_found, key=lambda vendor: (vendor.place, vendor.name))}
OLLAMA = VENDORS["ollama"]
