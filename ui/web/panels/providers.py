"""Choosing who writes the answers, and setting them up."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from markupsafe import Markup

from rag.models.providers.base import ProviderState
from rag.ops.privacy import Exposure, Privacy
from rag.services import Services
from rag.types import User, Wait
from rag.vendors import STAYS_HERE
from ui.web.bridge import Json
from ui.web.templating import render


class ProviderActions:
    def __init__(self, services: Services) -> None:
        self.providers = services.providers
        self.privacy = Privacy(services)

    async def show_provider(
        self,
        user: User,
        provider: str | None,
        model: str | None,
        collection: str | None = None,
        only_privacy: bool = False,
    ) -> Json:
        """A tab keeps its own provider and model, whatever another tab has chosen since."""
        provider = provider or await self.providers.current(user)
        if only_privacy:  # asked for often, so without a fresh list of models
            return {"privacy": await self._privacy(user, provider, model, collection)}
        state = await self.providers.state(user, provider, model)
        values = picker_values(state)
        privacy = await self._privacy(user, provider, state.model, collection)
        wait = await asyncio.to_thread(self.providers.wait, user)
        return {
            "provider": state.info.name,
            "model": state.model,
            "wait": wait,
            "problem": state.problem,
            "picker": render(
                "provider_picker.html", infos=self.providers.infos(), privacy=privacy, wait=wait, **values
            ),
            "help": render("provider_help.html", **values),
        }

    async def choose_provider(
        self, user: User, provider: str, model: str | None, collection: str | None = None
    ) -> Json:
        await asyncio.to_thread(self.providers.choose, user, provider, model)
        return await self.show_provider(user, provider, model, collection)

    async def show_offer(
        self, user: User, provider: str | None, model: str | None, collection: str | None = None
    ) -> str:
        """Each way to a language model, with who would then get the text."""
        states = await self.providers.offers(user, provider or await self.providers.current(user), model)
        privacy = [await self.privacy.of_chat(user, x.info.name, x.model, collection) for x in states]
        lines = [privacy_lines(user, each, subject=True) for each in privacy]
        return render("offer.html", offers=list(zip(states, lines, strict=True)))

    async def save_working_key(self, user: User, provider: str, key: str) -> None:
        await self.providers.save_working_key(user, provider, key)

    def choose_wait(self, user: User, wait: Wait) -> None:
        self.providers.choose_wait(user, wait)

    def save_key(self, user: User, provider: str, key: str) -> None:
        self.providers.save_key(user, provider, key)

    def forget_key(self, user: User, provider: str) -> None:
        self.providers.forget_key(user, provider)

    async def pull_model(self, user: User, model: str) -> AsyncGenerator[Json, None]:
        async with aclosing(self.providers.pull(user, model)) as steps:
            async for step in steps:
                yield {"html": render("pull_progress.html", model=model, step=step)}

    async def _privacy(self, user: User, provider: str, model: str | None, collection: str | None) -> Markup:
        return privacy_lines(user, await self.privacy.of_chat(user, provider, model, collection))


def picker_values(state: ProviderState) -> Json:
    listed = next((info for info in state.models if info.name == state.model), None)
    return {"state": state, "model": state.model, "listed": listed}


def privacy_lines(user: User, exposure: Exposure, subject: bool = False) -> Markup:
    here = "stays on the server" if user.name else STAYS_HERE
    return Markup(render("privacy.html", exposure=exposure, here=here, subject=subject))
