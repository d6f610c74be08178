"""A second opinion on a stored answer, and rewriting it from the findings."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict, dataclass
from functools import partial

from rag import events
from rag.chat.conversations import Conversations
from rag.chat.draft import Draft
from rag.chat.generation import generate
from rag.chat.opinion import ask_opinion, passages_of
from rag.chat.prompts import fix_prompt
from rag.chat.recording import record
from rag.errors import FootnoteError, InvalidInput
from rag.events import to_failure
from rag.grounding.checker import Checker
from rag.models.providers.base import ChatModel, Preferences
from rag.models.providers.registry import Providers
from rag.settings import Settings
from rag.types import Answer, Failure, Review, User


@dataclass(frozen=True)
class ReviewChoice:
    provider: str | None
    model: str | None
    always: bool


class Reviews:
    def __init__(
        self,
        settings: Settings,
        preferences: Preferences,
        conversations: Conversations,
        providers: Providers,
        checker: Checker,
    ) -> None:
        self._configured = ReviewChoice(
            settings.review_provider, settings.review_model, settings.review_always
        )
        self._preferences = preferences
        self._conversations = conversations
        self._providers = providers
        self._checker = checker
        self._chosen_since_start: set[str] = set()

    def choice(self, user: User) -> ReviewChoice:
        """As with providers: a choice made while running, then the settings, then an older choice."""
        stored = self._preferences.get(user.id, "review")
        is_configured = self._configured.provider or self._configured.always
        if stored is None or (is_configured and user.id not in self._chosen_since_start):
            return self._configured
        return ReviewChoice(**json.loads(stored))

    def choose(self, user: User, provider: str | None, model: str | None, always: bool) -> None:
        self._preferences.set(user.id, "review", json.dumps(asdict(ReviewChoice(provider, model, always))))
        self._chosen_since_start.add(user.id)

    async def review(
        self,
        user: User,
        conversation_id: str,
        message_id: str,
        provider: str | None = None,
        model: str | None = None,
    ) -> Review:
        question, answer = await asyncio.to_thread(
            self._conversations.answer, user, conversation_id, message_id
        )
        if not answer.answer:
            raise InvalidInput("There is no answer to review.")
        async with aclosing(
            ask_opinion(await self._reviewer(user, provider, model), question, answer)
        ) as steps:
            review = [step async for step in steps][-1]
        assert isinstance(review, Review)
        await asyncio.to_thread(self._conversations.attach_review, user, answer, review)
        return review

    async def review_if_wanted(self, user: User, draft: Draft) -> AsyncGenerator[events.Event, None]:
        """After every answer, by the setting. A review that fails does not cost the answer."""
        answer = draft.answer()
        if not (self.choice(user).always and answer.outcome == "answered" and draft.sources):
            return
        try:
            with draft.timed("review"):
                async with aclosing(ask_opinion(await self._reviewer(user), draft.question, answer)) as steps:
                    async for step in steps:
                        if isinstance(step, Review):
                            draft.review = step
                        else:
                            yield step
        except FootnoteError as error:
            draft.notices.append(f"There is no second opinion: {error.message}")

    async def fix(
        self,
        user: User,
        conversation_id: str,
        message_id: str,
        provider: str | None = None,
        model: str | None = None,
    ) -> AsyncGenerator[events.Event, None]:
        """Rewrite and check again. Only a finished rewrite is stored; the first version is its `previous`."""
        try:
            question, first = await asyncio.to_thread(
                self._conversations.answer, user, conversation_id, message_id
            )
            findings = _findings(first)
            writer = await self._providers.resolve(user, provider, model)
            if writer is None:
                raise InvalidInput(
                    "Rewriting an answer needs a language model. Choose one in place of quotes."
                )
        except Exception as error:
            yield events.Error(error=to_failure(error))
            return
        draft = Draft(question, writer.provider, writer.model, self._checker, conversation_id, previous=first)
        draft.coverage = "Rewritten from the passages of the first version."

        def save(answer: Answer, error: Failure | None, takes_over: bool) -> None:
            answer.message_id = message_id
            if takes_over:
                self._conversations.rewrite_answer(user, answer)

        fit = partial(fix_prompt, question, first.answer, findings, passages_of(first))
        async with aclosing(record(generate(writer, fit, draft), draft, save)) as stream:
            async for event in stream:
                yield event

    async def _reviewer(self, user: User, provider: str | None = None, model: str | None = None) -> ChatModel:
        if provider is None:
            choice = self.choice(user)
            provider, model = choice.provider, model or choice.model
        reviewer = await self._providers.resolve(user, provider, model) if provider else None
        if reviewer is None:
            raise InvalidInput("Choose a language model for the second opinion, or set REVIEW_PROVIDER.")
        return reviewer


def _findings(answer: Answer) -> list[str]:
    findings = [
        f'"{sentence.text}" {sentence.reason or "No source supports this."}'
        for sentence in answer.sentences
        if sentence.verdict in ("unsupported", "contradicted")
    ]
    if answer.review:
        findings += [*answer.review.issues, *answer.review.suggestions]
    if not findings:
        raise InvalidInput("Nothing was found wrong with this answer. Ask for a second opinion first.")
    return findings
