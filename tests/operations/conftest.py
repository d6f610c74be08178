import httpx
import pytest

from tests.support.scripted import settings, wire  # noqa: F401
from ui.server import background_api


@pytest.fixture
def url(services):
    with background_api(services) as address:
        yield address


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client
