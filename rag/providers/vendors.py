"""What differs between providers, as data."""

from dataclasses import dataclass

from rag.providers.base import Limits

QUOTES = "quotes"
STAYS_HERE = "stays on this computer"


@dataclass(frozen=True)
class Vendor:
    name: str
    label: str
    adapter: str  # the module with its `generate`; imported at the first question, since SDKs load slowly
    limits: Limits
    window: int | None = None  # the most that one request may hold, where that is not the model's own window
    preferred: tuple[str, ...] = ()  # the default model is the first of these that is listed
    key_url: str | None = None  # only the hosted services have one
    free: bool = False

    @property
    def hosted(self) -> bool:
        return self.key_url is not None

    def variable(self, suffix: str) -> str:
        return f"{self.name.upper()}_{suffix}"


# A small model on a CPU reads slowly, so every passage delays the first word.
SMALL = Limits(prompt_tokens=2100, answer_tokens=1024, passages=5)
# Reasoning is paid for out of the answer's tokens.
LARGE = Limits(prompt_tokens=12_000, answer_tokens=8192, passages=10)
# The free tier allows 8,000 tokens a minute, requested output included: three full turns fit.
GROQ = Limits(prompt_tokens=1850, answer_tokens=800, passages=5)

OLLAMA = Vendor("ollama", "Ollama", "ollama_chat", SMALL, preferred=("qwen3:4b-instruct",), free=True)

VENDORS = {
    vendor.name: vendor
    for vendor in (
        OLLAMA,
        Vendor(
            "groq",
            "Groq",
            "groq_chat",
            GROQ,
            window=8000,
            preferred=("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
            key_url="https://console.groq.com/keys",
            free=True,
        ),
        Vendor(
            "openai",
            "OpenAI",
            "openai_chat",
            LARGE,
            preferred=("gpt-5.4-mini", "gpt-5-mini"),
            key_url="https://platform.openai.com/api-keys",
        ),
        Vendor(
            "anthropic",
            "Anthropic",
            "anthropic_chat",
            LARGE,
            preferred=("claude-sonnet-5-6", "claude-sonnet-5-5"),
            key_url="https://console.anthropic.com/settings/keys",
        ),
        Vendor("compatible", "OpenAI-compatible server", "openai_chat", SMALL),
    )
}
