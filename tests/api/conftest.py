import httpx
import pytest

from tests.support.scripted import settings, wire  # noqa: F401
from ui.server import background_api


@pytest.fixture
def http(services):
    with background_api(services) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client
