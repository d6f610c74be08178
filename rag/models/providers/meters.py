"""What a model's replies reveal: how fast it reads, and how much of a minute's allowance is left."""

import re
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median_low
from time import monotonic

from pydantic import BaseModel

from rag.models.providers.base import ImageMessage, Preferences, PromptMessage
from rag.text.tokens import count_tokens
from rag.types import LOCAL_USER

OPENING = 200  # characters after the instructions
OPENINGS_KEPT = 32
SHORTEST_SAMPLE = 200  # tokens; the time for fewer is mostly overhead
SAMPLES_KEPT = 5
DRIFT = 1.4  # a speed stands until it is off by this factor, since a new prompt size loses the cached prefix
SMALLEST_ALLOWANCE = 1024


class Measured(BaseModel):
    speed: float | None = None  # tokens a second, as `count_tokens` counts them
    samples: list[float] = []
    openings: list[int] = []  # checksums of the latest prompts' openings
    allowance: int | None = None  # tokens a minute


class Meter:
    """Of one model at one address, for all users. What is `measured` is kept across restarts."""

    def __init__(self, preferences: Preferences, name: str) -> None:
        self._preferences, self._key = preferences, f"measured.{name}"
        self.measured = Measured.model_validate_json(preferences.get(LOCAL_USER.id, self._key) or "{}")
        self.has_reasoned = False  # since the start
        self._lock = threading.Lock()
        self._left: float | None = None  # of the allowance, at the time `_at`
        self._at = 0.0
        self._refill = 1.0  # tokens a second
        self._promised = 0  # to requests that are waiting

    def note_prompt(self, messages: Sequence[PromptMessage]) -> int:
        """Call it before a request. Gives the tokens that the server cannot have cached.

        Ollama counts cached tokens as read, so a follow-up would seem many times faster than it is.
        """
        text = "\n".join(each.content for each in messages)
        cut = sum(len(each.content) for each in messages if each.role == "system") + OPENING
        opening = zlib.crc32(text[:cut].encode(errors="replace"))
        with self._lock:
            seen = self.measured.openings
            self.measured.openings = [*(each for each in seen if each != opening), opening][-OPENINGS_KEPT:]
            self._save()
        if opening in seen or any(isinstance(each, ImageMessage) for each in messages):
            return 0
        return count_tokens(text[cut:])

    def note_reading(self, tokens: int, seconds: float) -> None:
        if tokens < SHORTEST_SAMPLE or seconds <= 0:
            return
        with self._lock:
            measured = self.measured
            measured.samples = [*measured.samples, tokens / seconds][-SAMPLES_KEPT:]
            usual = median_low(measured.samples)
            if not measured.speed or not 1 / DRIFT < usual / measured.speed < DRIFT:
                measured.speed = usual
            self._save()

    def note_headers(self, headers: Mapping[str, str]) -> None:
        """Anthropic does not count cached tokens, so what it has left says too little to wait by."""
        limit = _whole(headers, "x-ratelimit-limit-tokens")
        limit = limit or _whole(headers, "anthropic-ratelimit-input-tokens-limit")
        if not limit or limit < SMALLEST_ALLOWANCE:
            return
        left = _whole(headers, "x-ratelimit-remaining-tokens")
        until_full = _seconds(headers.get("x-ratelimit-reset-tokens", ""))
        with self._lock:
            self._left, self._at = left, monotonic()
            spent = limit - (left or 0)
            self._refill = max(spent / until_full if until_full else 0, limit / 60)  # a minute refills all
            if limit != self.measured.allowance:
                self.measured.allowance = limit
                self._save()

    @contextmanager
    def turn(self, tokens: int) -> Iterator[float]:
        """Gives the seconds until the allowance holds `tokens`. They are spent unless the wait is ended."""
        limit = self.measured.allowance
        if self._left is None or not limit or tokens > limit:  # no wait helps a request that is too large
            yield 0
            return
        with self._lock:
            self._promised += tokens
            lacking = self._promised - self._refilled(limit)
        try:
            yield max(0, lacking / self._refill)
            with self._lock:
                self._left, self._at = self._refilled(limit) - tokens, monotonic()
        finally:
            with self._lock:
                self._promised -= tokens

    def _refilled(self, limit: int) -> float:
        return min(limit, (self._left or 0) + (monotonic() - self._at) * self._refill)

    def _save(self) -> None:
        self._preferences.set(LOCAL_USER.id, self._key, self.measured.model_dump_json())


def _seconds(duration: str) -> float:
    """Such as 1m2.5s or 250ms."""
    parts = re.findall(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|[hms])", duration)
    return sum(float(number) * {"h": 3600, "m": 60, "s": 1, "ms": 0.001}[unit] for number, unit in parts)


def _whole(headers: Mapping[str, str], name: str) -> int | None:
    value = headers.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else None
