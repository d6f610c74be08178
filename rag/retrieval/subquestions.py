"""Splits a question that asks several things."""

import re

MOST = 4

_ASKS = r"(?:what|which|who|whom|whose|when|where|why|how|was|wer|wann|wo|wie|warum|welche\w?)\b"
_BETWEEN = re.compile(
    rf"(?<=[?？])\s*(?:(?:and|also)\b,? )?(?=\S)|(?:,? and|,? und|;|,) (?:also )?(?={_ASKS})", re.I
)
_OPENS = re.compile(rf"\W*(?:\w+ )?{_ASKS}", re.IGNORECASE)
_RELATIVE = re.compile(
    r"(?:which|who|whom|whose|where|when|was) (?!(?:is|are|was|were|do|does|did|can|will)\b)", re.I
)


def split_question(question: str) -> list[str]:
    """The parts, or the question alone. Every part must itself ask something."""
    parts, start = [], 0
    for gap in _BETWEEN.finditer(question):
        if gap[0].strip() == "," and _RELATIVE.match(question, gap.end()):
            continue  # "the bridge, which opened in May"
        if question.startswith("was ", gap.end()) and "und" not in gap[0] and gap[0].strip():
            continue  # English, not German
        parts.append(question[start : gap.start()].strip())
        start = gap.end()
    parts.append(question[start:].strip())
    asks = all((_OPENS.match(part) or part.endswith(("?", "？"))) and len(part) > 10 for part in parts)
    return parts if asks and len(parts) <= MOST else [question]
