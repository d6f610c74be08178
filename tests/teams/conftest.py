import pytest

from tests.support.scripted import wire  # noqa: F401
from tests.support.teams import hash_cheaply, join


@pytest.fixture
def team(services):
    """The first account, and two members."""
    hash_cheaply(services)
    return [join(services, name)[0] for name in ("ada", "ben", "cy")]
