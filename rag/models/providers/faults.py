"""Every vendor's failures as one set of errors, each with its cure, and an HTTP client that raises them."""

import json
import math
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import httpx

from rag.errors import ProviderError
from rag.models.providers.endpoint import Endpoint

TOO_LARGE = re.compile(
    r"context[ _](length|window|size)|(request|prompt|input)( is)?[ _]too[ _](large|long)|reduce the length",
    re.I,
)
NO_MODEL = re.compile(r"model_not_found|model_decommissioned")
# Groq, and Ollama for some models, check what the model wrote, and fail the request in place of sending it.
BAD_CALL = re.compile(r"tool_use_failed|error parsing tool call")
# In the words of Ollama, OpenRouter, llama.cpp and vLLM, and others.
NO_TOOLS = re.compile(
    r"not support (tool|function)|that support tool use|tools? (param|choice) requires"
    r"|(tools|tool use|(tool|function) calling) (is|are) not (supported|enabled)",
    re.I,
)
INTERNAL = re.compile(
    r'"type": "(api|server)_error"'
)  # Anthropic's and OpenAI's 500, once a stream has begun
NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)
DAILY = re.compile(r"per[ -]day|daily|\b[TR]PD\b", re.I)
TRY_AGAIN = re.compile(r"try again in (?:(\d+)h)?(?:(\d+)m(?!s))?(?:(\d+(?:\.\d+)?)(m?s))?")
BUSY_STATUSES = {498, 502, 503, 504, 529}  # 498 is Groq's "out of capacity", 529 Anthropic's
LONGEST_QUOTE = 300


class TransientError(ProviderError):
    """A failure that waiting may cure."""

    def __init__(self, reason: str, detail: str, *, type: str, retry_after: float | None) -> None:
        super().__init__(f"{reason}. Ask again later, or choose another provider.{detail}", type=type)
        self.reason = reason
        self.retry_after = retry_after


class BadJson(ProviderError):
    written = ""  # the reply, if it came, for a caller that can use a part of it


class TemperatureRejected(ProviderError):
    """Reasoning models take no temperature, and no list says which they are."""


def from_reply(
    endpoint: Endpoint,
    body: object,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
    model: str | None = None,
) -> ProviderError:
    """An error that the provider sent. One sent inside a stream has no status, or 200."""
    who, vendor = endpoint.name, endpoint.vendor
    whole = body if isinstance(body, str) else json.dumps(body)
    detail = _quote(endpoint, body)
    in_stream = status in (None, 200)
    retry_after = _retry_after(headers or {}, whole)

    # First, since these quote the model, whose words could be taken for any other failure.
    if BAD_CALL.search(whole):
        return ProviderError(f"{who} could not read the model's tool call.{detail}", type="bad_tool_call")
    if "json_validate_failed" in whole:
        return bad_json(endpoint, detail)
    if status == 401:  # no detail: OpenAI's repeats part of the key
        return ProviderError(f"{who} did not accept the credentials. {_key_cure(endpoint)}", type="auth")
    if status == 403:
        return ProviderError(f"{who} denied access. {_key_cure(endpoint)}{detail}", type="auth")
    if "anthropic-workspace-id" in whole:
        return ProviderError(f"Set ANTHROPIC_WORKSPACE_ID to this key's workspace.{detail}", type="auth")
    if model and NO_TOOLS.search(whole):
        return ProviderError(f"{model} cannot call tools. Choose another model.{detail}", type="unsupported")
    if model and (status == 404 or NO_MODEL.search(whole)):
        return ProviderError(missing_model(endpoint, model) + detail, type="model_not_found")
    # Before the rate limits: Groq's 413 calls itself one, but waiting never helps.
    if status == 413 or TOO_LARGE.search(whole):
        cure = "Shorten the question or the wait, or lower TOP_K_CHUNKS, LLM_MAX_TOKENS or CONTEXT_WINDOW."
        return ProviderError(f"{who} found the request too large. {cure}{detail}", type="too_large")
    if NO_CREDIT.search(whole):
        cure = "Add credit to the account, or choose another provider."
        return ProviderError(f"{who} says that the account is out of credit. {cure}", type="rate_limited")
    if status == 429 or (in_stream and "rate_limit" in whole):
        if DAILY.search(whole):
            when = f"in {duration(retry_after)}" if retry_after else "tomorrow"
            cure = f"Ask again {when}, or choose another model or provider."
            return ProviderError(f"{who} says that the daily limit is used up. {cure}", type="rate_limited")
        return TransientError(
            f"{who} is limiting requests", detail, type="rate_limited", retry_after=retry_after
        )
    if status in BUSY_STATUSES or (in_stream and re.search("overloaded|over.capacity", whole, re.I)):
        return TransientError(f"{who} is overloaded", detail, type="overloaded", retry_after=retry_after)
    # A local server's 500, such as too little memory, does not pass.
    if vendor.hosted and (status == 500 or (in_stream and INTERNAL.search(whole))):
        return TransientError(
            f"{who} had an internal error", detail, type="provider_error", retry_after=retry_after
        )
    if status == 400 and "temperature" in whole:
        return TemperatureRejected(f"{who} does not take this temperature. Unset TEMPERATURE.{detail}")
    if status and (status in (404, 405) or 300 <= status < 400):
        return ProviderError(f"{endpoint.host} answered with HTTP {status}. {_address_cure(endpoint)}")
    what = "reported an error" if in_stream else f"answered with HTTP {status}"
    return ProviderError(f"{who} {what}. Try again, or choose another model.{detail}")


def from_connection(endpoint: Endpoint, error: BaseException) -> ProviderError:
    """A failure of httpx or httpx2, which share their errors' names but not their classes."""
    kind = type(error).__name__
    if kind in ("ReadError", "RemoteProtocolError", "DecodingError"):
        return cut(endpoint)
    if kind == "ReadTimeout":
        message = f"{endpoint.name} did not answer in time. Try again, or choose another model."
    elif "certificate" in str(error).lower():
        message = (
            f"The certificate of {endpoint.host} is not trusted. Add its issuer to the system's certificates."
        )
    elif endpoint.vendor.name == "ollama" and endpoint.on_loopback:
        message = (
            f"Ollama is not running at {endpoint.host}. Open the Ollama app or run `ollama serve`. "
            "To install it, see https://ollama.com/download."
        )
    else:
        cure = "Check the network and any proxy." if endpoint.vendor.hosted else "Check that it is running."
        message = f"Cannot reach {endpoint.host}. {cure} {_address_cure(endpoint)}"
    return ProviderError(message, type="unreachable")


def missing_package(endpoint: Endpoint, error: ImportError) -> ProviderError:
    """A SOCKS proxy needs one, and the HTTP library's message names it."""
    return ProviderError(f"Cannot reach {endpoint.host}. {error}", type="unreachable")


def cut(endpoint: Endpoint) -> ProviderError:
    return ProviderError(f"{endpoint.name} broke off before it had finished. Try again.", type="stream_cut")


def unreadable(endpoint: Endpoint) -> ProviderError:
    return ProviderError(f"{endpoint.host} sent a reply that cannot be read. {_address_cure(endpoint)}")


def bad_json(endpoint: Endpoint, detail: str = "") -> BadJson:
    cure = "Try again, or choose another model."
    return BadJson(
        f"{endpoint.name} sent a reply that does not fit the schema. {cure}{detail}", type="bad_json"
    )


def missing_model(endpoint: Endpoint, model: str) -> str:
    if endpoint.vendor.name == "ollama":
        return f"Ollama has no model named {model}. Run `ollama pull {model}`, or choose another model."
    variable = endpoint.vendor.variable("MODEL")
    return f"{endpoint.name} does not serve {model}. Choose another model, or change {variable}."


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{math.ceil(seconds / 60)} minutes" if seconds < 7200 else f"{math.ceil(seconds / 3600)} hours"


def _key_cure(endpoint: Endpoint) -> str:
    if endpoint.vendor.name == "ollama":
        return "A cloud model needs `ollama signin`."
    return f"Paste another key in the page. If none is pasted, check {endpoint.vendor.variable('API_KEY')}."


def _address_cure(endpoint: Endpoint) -> str:
    vendor = endpoint.vendor
    has_v1 = vendor.base_url.endswith("/v1") if vendor.base_url else vendor.name != "ollama"
    return f"Check {vendor.variable('BASE_URL')}, which {'ends' if has_v1 else 'does not end'} in /v1."


def _quote(endpoint: Endpoint, body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = str(body or "")
    if endpoint.key:
        text = text.replace(endpoint.key, "[key]")
    text = " ".join(text.split())
    if len(text) > LONGEST_QUOTE:
        text = text[:LONGEST_QUOTE] + "…"
    return f" It said: {text}" if text else ""


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    header = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header):
        return float(header)
    if (found := TRY_AGAIN.search(text)) and any(found.groups()):
        hours, minutes, rest = (float(part or 0) for part in found.groups()[:3])
        return hours * 3600 + minutes * 60 + (rest / 1000 if found[4] == "ms" else rest)
    return None


@asynccontextmanager
async def connect(endpoint: Endpoint, seconds: float | None = None) -> AsyncIterator[httpx.AsyncClient]:
    """A client whose failures, and replies of the wrong shape, leave as `ProviderError`."""
    with _provider_errors(endpoint):
        options = endpoint.client_options(seconds)
        async with httpx.AsyncClient(base_url=endpoint.url, headers=endpoint.headers, **options) as client:
            yield client


@contextmanager
def connect_blocking(endpoint: Endpoint, seconds: float) -> Iterator[httpx.Client]:
    """The same, for a thread."""
    with _provider_errors(endpoint):
        options = endpoint.client_options(seconds)
        with httpx.Client(base_url=endpoint.url, headers=endpoint.headers, **options) as client:
            yield client


@contextmanager
def _provider_errors(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise from_connection(endpoint, error) from None
    except ImportError as error:
        raise missing_package(endpoint, error) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise unreadable(endpoint) from None


def checked(endpoint: Endpoint, response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    try:
        body = response.json()
    except ValueError:
        body = response.text
    raise from_reply(endpoint, body, response.status_code, response.headers)
