"""How large a prompt and its answer may be, for a model, a computer or plan, and the wait that was chosen."""

import re
from dataclasses import dataclass, replace
from typing import Self

import psutil

from rag.models.providers.base import ModelFacts
from rag.settings import Settings
from rag.types import Wait
from rag.vendors import OLLAMA, Limits, Vendor

PASSAGE_TOKENS = 300
TEMPLATE_TOKENS = 64  # role marks and whatever else the server wraps around the messages
WINDOW_STEP = 4096
REASONING_TOKENS = 4096  # beside the answer's, for a model that cannot be kept from reasoning

READING_SECONDS: dict[Wait, int] = {"quick": 10, "balanced": 30, "thorough": 120}
# Until a model's speed is known, and however slow it is: less would hold too little to answer from.
LEAST_TOKENS: dict[Wait, int] = {"quick": 1200, "balanced": 2100, "thorough": 4200}
MOST_TOKENS: dict[Wait, int] = {"quick": 12_000, "balanced": 48_000, "thorough": 120_000}


@dataclass(frozen=True, kw_only=True)
class Budget(Limits):
    reasoning_window: int  # the window for such a model
    longest_answer: int | None = None  # that the model or the settings allow

    def unhurried(self, window: int, answer: int, reasons: bool) -> Self:
        """The answer gets what it asks for, up to a third of the window, and the prompt the rest."""
        room = window - TEMPLATE_TOKENS
        answer = min(max(answer, self.answer_tokens), self.longest_answer or room, room // 3)
        thought = min(REASONING_TOKENS, room // 4) if reasons else 0
        prompt = min(room - answer - thought, MOST_TOKENS["thorough"])
        return replace(self, prompt_tokens=prompt, answer_tokens=answer)

    def with_reasoning(self, prompt_tokens: int) -> int:
        """The tokens for its reasoning and its answer together, after a prompt of that size."""
        free = self.reasoning_window - TEMPLATE_TOKENS - prompt_tokens
        return max(self.answer_tokens, min(self.answer_tokens + REASONING_TOKENS, free))


def plan(
    vendor: Vendor,
    model: ModelFacts,
    settings: Settings,
    wait: Wait = "balanced",
    speed: float | None = None,
    allowance: int | None = None,
    is_local: bool = True,
) -> tuple[Budget, int]:
    """The limits, and the window that holds them. `speed` is in tokens a second, `allowance` a minute.

    Neither the wait nor the speed changes the window: a new `num_ctx` reloads a model.
    """
    usual, model = vendor.limits, _completed(vendor, model)
    passages = settings.top_k_chunks or usual.passages
    needed = usual.prompt_tokens + max(0, passages - usual.passages) * PASSAGE_TOKENS
    answer = settings.llm_max_tokens or usual.answer_tokens
    answer = min(answer, model.longest_answer or answer)

    allowance = allowance or vendor.window
    enough = -(-(needed + answer + TEMPLATE_TOKENS) // WINDOW_STEP) * WINDOW_STEP
    if vendor is OLLAMA:
        roomy = max(enough, _ollama_window(is_local and not model.cloud))
        wished = max(LEAST_TOKENS[wait], round((speed or 0) * READING_SECONDS[wait]))
    else:  # a server that lists no window may be a laptop's, and may cut a long prompt silently
        roomy = model.window or allowance or enough
        wished = MOST_TOKENS[wait] if model.window or vendor.hosted else LEAST_TOKENS[wait]
        if speed:
            wished = min(wished, max(LEAST_TOKENS[wait], round(speed * READING_SECONDS[wait])))
    ceiling = settings.context_window or allowance
    window = min(settings.context_window or min(roomy, allowance or roomy), model.window or ceiling or roomy)

    room = window - TEMPLATE_TOKENS
    # Where both cannot have what they need, the answer gives way first, down to a third.
    answer = min(answer, max(room - needed, room // 3))
    wished = min(wished, MOST_TOKENS[wait])
    if not vendor.hosted and model.window and (vendor is not OLLAMA or model.window >= 4 * REASONING_TOKENS):
        thought = min(REASONING_TOKENS, model.window // 4)  # it may need to reason
        wished = min(wished, max(model.window - answer - thought, LEAST_TOKENS[wait]))
    if wait == "quick" and allowance:  # so that the next question need not wait for a refill
        wished = min(wished, max(allowance // 2 - answer, LEAST_TOKENS[wait]))
    if wait != "quick" and settings.context_window:
        wished = room
    if passages > usual.passages:
        wished = max(wished, needed)
    wider = ceiling or window + REASONING_TOKENS
    budget = Budget(
        min(wished, room - answer),
        answer,
        passages,
        wait,
        tokens_a_second=speed,
        tokens_a_minute=allowance,
        tokens_a_day=vendor.free_day if allowance and allowance <= (vendor.window or 0) else None,
        reasoning_window=min(wider, model.window or wider),
        longest_answer=min(filter(None, [settings.llm_max_tokens, model.longest_answer]), default=None),
    )
    return budget, window


def _completed(vendor: Vendor, model: ModelFacts) -> ModelFacts:
    """With what is known of its family, where the provider's list is silent."""
    known = (sizes for pattern, sizes in vendor.windows.items() if re.search(pattern, model.name))
    window, longest = next(known, (None, None))
    return ModelFacts(model.name, model.window or window, model.longest_answer or longest, cloud=model.cloud)


def _ollama_window(is_local: bool) -> int:
    """Ollama sets memory aside for all of it: 1.2 GB for each 8,192 tokens of a model like Qwen3 4B."""
    gigabytes = psutil.virtual_memory().total / 2**30 if is_local else 16
    return 8192 if gigabytes < 14 else 16_384 if gigabytes < 30 else 32_768
