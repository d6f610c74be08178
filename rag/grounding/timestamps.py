"""A claim may say where in a recording it is said, which no word of the recording does."""

import re
from collections.abc import Sequence

from rag.retrieval.moments import TIMES, Stretch, named_times
from rag.types import Source

_AT = r"(?:(?:at|around|about|in|during) ){0,2}"
_SAY = (
    r"(?:sa(?:ys?|id)|tells?|told|(?:stat|not|describ|introduc|announc|argu)e[sd]?"
    r"|(?:mention|explain|discuss|talk|add|ask)(?:e?[sd])?)"
)
_TIME = "\0"  # stands for it
_OF = r"(?: (?:of|in|into) (?:the \w+|\S+\.\w{2,4}))?"
# Only beside a verb of saying, or in brackets. "The ferry leaves at 0:20" gives a time of day.
_POINTER = re.compile(
    rf"^{_AT}{_TIME}{_OF},? (?=(?:\S+ ){{1,4}}{_SAY}\b)"
    rf"| ?\((?:[^(),\0]{{1,120}}\.\w{{2,4}}, )?{_AT}{_TIME}\)"
    rf"|,? as {_SAY} {_AT}{_TIME}{_OF}"
    rf"|(?P<verb>\b{_SAY}) {_AT}{_TIME}{_OF}(?= that\b)",
    re.IGNORECASE,
)


def without_timestamp(claim: str, sources: Sequence[Source]) -> tuple[str, Stretch] | None:
    """The rest of the claim, and the time that it points to."""
    length = max((each.seconds[1] for each in sources if each.seconds), default=0)
    times = named_times(claim, length)
    if len(times) != 1:
        return None
    rest, found = _POINTER.subn(r"\g<verb>", TIMES.sub(_TIME, claim), count=1)
    return (rest[:1].upper() + rest[1:], times[0]) if found else None
