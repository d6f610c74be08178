"""Text that no HTTP client would send as it is."""

from contextlib import closing

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from ui.mcp.clients import Clients
from ui.mcp.server import create_server
from ui.server import background_api

ODD = "ferry \0 \ud800"


async def test_each_tool_answers_or_says_what_is_wrong(services, add):
    add("ferry.txt", "The ferry leaves at six.")
    with background_api(services), closing(Clients(services.settings)) as clients:
        call = create_server(clients, None).call_tool
        assert "at six" in str(await call("search", {"query": ODD}))
        assert "at six" in str(await call("ask", {"question": f"When does the {ODD} leave?"}))
        for tool, arguments, said in [
            ("search", {"query": "ferry", "documents": [ODD]}, "no document"),
            ("list", {"collection": ODD}, "no collection"),
            ("list", {"collection": "a" * 100_000}, "at most"),
            ("read", {"document": ODD}, "no document"),
            ("read", {"document": "a" * 100_000}, "no document"),
        ]:
            with pytest.raises(ToolError, match=said):
                await call(tool, arguments)
