"""Choosing who writes the answers, and setting them up."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from rag.providers.base import ProviderState
from rag.providers.vendors import STAYS_HERE
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render


class ProviderActions:
    def __init__(self, services: Services) -> None:
        self.providers = services.providers
        self.embedded_by = services.encoders.sent_to

    async def show_provider(self, user: User, provider: str | None, model: str | None) -> Json:
        """A tab keeps its own provider and model, whatever another tab has chosen since."""
        state = await self.providers.state(user, provider or await self.providers.current(user))
        if model and not state.problem and model not in (info.name for info in state.models):
            # Only the registry knows where an unlisted model runs: it may be one of Ollama's cloud models.
            await asyncio.to_thread(self.providers.choose, user, state.info.name, model)
            state = await self.providers.state(user, state.info.name)
            model = state.model
        return self._view(user, state, model or state.model)

    async def choose_provider(self, user: User, provider: str, model: str | None) -> Json:
        await asyncio.to_thread(self.providers.choose, user, provider, model)
        return await self.show_provider(user, provider, model)

    def save_key(self, user: User, provider: str, key: str) -> None:
        self.providers.save_key(user, provider, key)

    def forget_key(self, user: User, provider: str) -> None:
        self.providers.forget_key(user, provider)

    async def pull_model(self, user: User, model: str) -> AsyncGenerator[Json, None]:
        async with aclosing(self.providers.pull(user, model)) as steps:
            async for step in steps:
                yield {"html": render("pull_progress.html", model=model, step=step)}

    def _view(self, user: User, state: ProviderState, model: str | None) -> Json:
        values = picker_values(user, state, model)
        return {
            "provider": state.info.name,
            "model": model,
            "problem": state.problem,
            "picker": render(
                "provider_picker.html",
                infos=self.providers.infos(),
                embedded_by=self.embedded_by,
                **values,
            ),
            "help": render("provider_help.html", **values),
        }


def picker_values(user: User, state: ProviderState, model: str | None) -> Json:
    listed = next((info for info in state.models if info.name == model), None)
    privacy = listed.privacy if listed else state.info.privacy
    local = privacy == STAYS_HERE
    if local and user.name:
        privacy = "stays on the server"
    if local and model and not listed:
        privacy = ""  # no promise about a model that could not be looked at
    return {"state": state, "model": model, "listed": listed, "privacy": privacy, "local": local}
