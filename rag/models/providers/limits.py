"""How one request's tokens are shared between the prompt and the answer."""

from dataclasses import dataclass

from rag.models.providers.base import ModelFacts
from rag.settings import Settings
from rag.vendors import Limits, Vendor

PASSAGE_TOKENS = 300
TEMPLATE_TOKENS = 64  # role marks and whatever else the server wraps around the messages
WINDOW_STEP = 4096
REASONING_TOKENS = 4096  # beside the answer's, for a model that cannot be kept from reasoning


@dataclass(frozen=True)
class Budget(Limits):
    reasoning_window: int  # the window for such a model

    def with_reasoning(self, prompt_tokens: int) -> int:
        """The tokens for its reasoning and its answer together, after a prompt of that size."""
        free = self.reasoning_window - TEMPLATE_TOKENS - prompt_tokens
        return max(self.answer_tokens, min(self.answer_tokens + REASONING_TOKENS, free))


def plan(vendor: Vendor, model: ModelFacts, settings: Settings) -> tuple[Budget, int]:
    """The limits, and the window that holds them. No question changes it: a new `num_ctx` reloads a model."""
    usual = vendor.limits
    passages = settings.top_k_chunks or usual.passages
    prompt = usual.prompt_tokens + max(0, passages - usual.passages) * PASSAGE_TOKENS
    answer = settings.llm_max_tokens or usual.answer_tokens
    answer = min(answer, model.longest_answer or answer)

    enough = -(-(prompt + answer + TEMPLATE_TOKENS) // WINDOW_STEP) * WINDOW_STEP
    window = settings.context_window or vendor.window or enough
    window = min(window, model.window or window)

    room = window - TEMPLATE_TOKENS
    # Where both cannot have their wish, the answer gives way first, down to a third.
    answer = min(answer, max(room - prompt, room // 3))
    prompt = room - answer if settings.context_window else min(prompt, room - answer)
    wider = settings.context_window or vendor.window or enough + REASONING_TOKENS
    return Budget(prompt, answer, passages, min(wider, model.window or wider)), window
