"""Requests to a provider that need no SDK."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import httpx

from rag.models.providers import faults
from rag.models.providers.endpoint import Endpoint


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
        raise faults.from_connection(endpoint, error) from None
    except ImportError as error:
        raise faults.missing_package(endpoint, error) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise faults.unreadable(endpoint) from None


def checked(endpoint: Endpoint, response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    try:
        body = response.json()
    except ValueError:
        body = response.text
    raise faults.from_reply(endpoint, body, response.status_code, response.headers)
