"""Asks Ollama to download a model."""

import json
from collections.abc import AsyncGenerator

from rag.errors import ProviderError
from rag.models.providers import faults
from rag.models.providers.base import PullProgress
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.plain_http import checked, connect


async def pull(endpoint: Endpoint, model: str) -> AsyncGenerator[PullProgress, None]:
    completed: dict[str, int] = {}
    totals: dict[str, int] = {}
    status = ""
    async with (
        connect(endpoint) as client,
        client.stream("POST", "api/pull", json={"model": model}) as response,
    ):
        if not response.is_success:
            await response.aread()
            checked(endpoint, response)
        async for line in response.aiter_lines():
            step = json.loads(line)
            if "error" in step:
                cure = "Check the name, the network and the free disk space."
                raise ProviderError(f"Ollama could not pull {model}. {cure} It said: {step['error']}")
            if layer := step.get("digest"):
                totals[layer] = step.get("total") or totals.get(layer, 0)
                completed[layer] = step.get("completed") or completed.get(layer, 0)
            status = step.get("status", "")
            yield PullProgress(status, sum(completed.values()), sum(totals.values()))
    if status != "success":
        raise faults.cut(endpoint)
