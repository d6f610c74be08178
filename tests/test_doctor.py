import pytest

from rag.errors import Forbidden
from rag.ops.doctor import examine
from rag.types import User


async def test_only_an_administrator_sees_the_servers_set_up(services):
    with pytest.raises(Forbidden, match="check the server's set-up"):
        await examine(services, User("bob"))
