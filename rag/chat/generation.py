"""Has a language model write the answer, and checks it as it comes."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import asdict

from rag import events
from rag.chat.draft import Draft
from rag.chat.prompts import Prompt
from rag.errors import InvalidInput, ProviderError
from rag.grounding.live import LiveCheck
from rag.models.providers.base import ChatModel, PromptMessage, Text, Waiting
from rag.models.providers.thinking import Retraction
from rag.text.tokens import count_tokens
from rag.types import Outcome

OUTCOMES: dict[str, Outcome] = {"complete": "answered", "truncated": "truncated", "refused": "refused"}

FitPrompt = Callable[[int], Prompt]  # takes the budget in tokens


async def generate(model: ChatModel, fit: FitPrompt, draft: Draft) -> AsyncGenerator[events.Event, None]:
    prompt = fit(model.limits.prompt_tokens)
    for last_try in (False, True):
        draft.cite_from(prompt.sources)
        draft.trace.prompt = [asdict(message) for message in prompt.messages]
        yield events.Sources(sources=prompt.sources)
        yield events.Status(stage="generating", message=f"Asking {model.model}")
        try:
            async with aclosing(_write(model, prompt, draft)) as steps:
                async for event in steps:
                    yield event
            return
        except ProviderError as error:
            if error.type != "too_large" or last_try or draft.text:
                raise
            # Waiting never helps with a request that is too large.
            try:
                prompt = fit(sum(count_tokens(message.content) for message in prompt.messages) // 2)
            except InvalidInput:
                raise error from None
            draft.notices.append("The provider found the request too large, so it was given fewer passages.")


class Reply:
    """A model call whose text is for Footnote, and is not streamed to the user."""

    def __init__(
        self,
        model: ChatModel,
        messages: Sequence[PromptMessage],
        longest: int | None = None,
        draft: Draft | None = None,
    ) -> None:
        """The request is ended after `longest` characters. Its tokens are added to the draft's usage."""
        self._draft = draft
        self._model = model
        self._messages = messages
        self._longest = longest
        self.text = ""

    async def waits(self) -> AsyncGenerator[events.Status, None]:
        """Makes the call, and gives a countdown whenever the provider must be waited for."""
        async with aclosing(self._model.stream(self._messages)) as parts:
            async for part in parts:
                if isinstance(part, Text):
                    self.text = part.text if isinstance(part, Retraction) else self.text + part.text
                    if self._longest and len(self.text) >= self._longest:
                        return
                elif isinstance(part, Waiting):
                    yield countdown(part)
                elif self._draft:
                    self._draft.spend(part.usage)


def countdown(waiting: Waiting) -> events.Status:
    message = f"{waiting.reason.rstrip('.')}. Trying again in {waiting.seconds} s"
    return events.Status(stage="waiting", message=message, seconds=waiting.seconds)


async def _write(model: ChatModel, prompt: Prompt, draft: Draft) -> AsyncGenerator[events.Event, None]:
    check = LiveCheck(draft.grounder) if draft.verify else None
    with draft.timed("generation"):
        async with aclosing(model.stream(prompt.messages)) as parts:
            async for part in parts:
                if isinstance(part, Text):
                    if isinstance(part, Retraction):
                        draft.text, check = "", check and LiveCheck(draft.grounder)
                    draft.write(part.text)
                    yield events.Token(text=part.text)
                    if check and (sentences := check.poll(draft.text)):
                        yield events.Verification(sentences=sentences)
                elif isinstance(part, Waiting):
                    yield countdown(part)
                else:
                    draft.outcome = OUTCOMES[part.reason]
                    draft.spend(part.usage)
    if draft.outcome == "truncated":
        draft.notices.append("The answer reached the length limit. LLM_MAX_TOKENS raises it.")
    elif draft.outcome == "refused":
        draft.notices.append(f"{model.model} declined to answer.")
    if check:
        yield events.Status(stage="checking", message="Checking against the sources")
        with draft.timed("verification"):
            sentences = await check.finish(draft.text)
        if sentences:
            yield events.Verification(sentences=sentences)
