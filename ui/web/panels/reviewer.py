"""Choosing who gives a second opinion, and asking for one."""

import asyncio

from rag.ops.privacy import Privacy
from rag.services import Services
from rag.types import Question, User
from rag.vendors import VENDORS
from ui.web.bridge import Json
from ui.web.panels.providers import picker_values, privacy_lines
from ui.web.panels.transcript import stored_turns, turn_of
from ui.web.templating import render
from ui.web.ticks import Ticks

ALL_TICKED = Ticks()


class ReviewerActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.providers = services.providers

    async def show_reviewer(self, user: User, provider: str | None, model: str | None) -> Json:
        """Without a provider: the reviewer last chosen, else the provider that writes the answers."""
        choice = await asyncio.to_thread(self.services.reviews.choice, user)
        if provider is None:
            provider, model = choice.provider or await self.providers.current(user), choice.model
        if provider not in VENDORS:
            provider, model = next(iter(VENDORS)), None
        state = await self.providers.state(user, provider, model)
        exposure = await Privacy(self.services).of_call(user, provider, state.model)
        values = picker_values(state) | {"privacy": privacy_lines(user, exposure, subject=True)}
        infos = [info for info in self.providers.infos() if info.name in VENDORS]
        return {
            "html": render("reviewer_picker.html", infos=infos, **values),
            "provider": state.info.name,
            "model": values["model"],
            "ready": bool(values["listed"] or (values["model"] and not state.problem)),
            "always": choice.always,
        }

    def choose_reviewer(self, user: User, provider: str, model: str | None, always: bool) -> None:
        self.services.reviews.choose(user, provider, model, always)

    async def review_answer(
        self,
        user: User,
        conversation_id: str,
        answer_id: str,
        provider: str,
        model: str | None,
        collection: str | None = None,
        ticks: Ticks = ALL_TICKED,
    ) -> Json:
        scope = await asyncio.to_thread(
            ticks.apply, self.services.library, user, Question(question="", collection=collection)
        )
        is_gone = await asyncio.to_thread(self.services.chat.withdrawn, user, scope)
        await self.services.reviews.review(user, conversation_id, answer_id, is_gone, provider, model)
        turns = await asyncio.to_thread(stored_turns, self.services, user, conversation_id)
        return turn_of(turns, answer_id).to_json()
