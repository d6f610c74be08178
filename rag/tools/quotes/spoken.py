"""What a recording says about a topic. No one sentence answers that, so the reader finds none."""

import re

from rag.text.keywords import terms
from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote, quotes_in

MOST_PLACES = 3
ENOUGH = 200  # characters of each place; "Now, erosion." only announces what is said
MENTIONS = "These are places where it is mentioned. There may be others."

# No name: speakers are not told apart, so the words might be another's.
_ABOUT = re.compile(
    r"what (?:(?:does|do|did) (?:he|she|they|we|it|anyone|the (?:speakers?|lecturer|professor|teacher"
    r"|presenter|lecture|talk|recording|video|podcast|transcript)) (?:say|mention|tell us)"
    r"|(?:is|was) (?:said|mentioned|discussed)) (?:about|on|regarding) (?P<topic>[^?]{1,100})\??",
    re.IGNORECASE,
)


def said_about(asked: Asked) -> ToolResult | None:
    """The sentences that have every word of the topic, with those that follow them."""
    found = _ABOUT.fullmatch(asked.question.strip())
    if not (found and (topic := set(terms(found["topic"])))):
        return None
    places: list[Quote] = []
    for source in (each for each in asked.hits if each.seconds):
        sentences, reached = quotes_in(source), 0
        for first in sentences:
            if first.start >= reached and topic <= set(terms(first.text)):
                reached = max(x.end for x in sentences if x.end <= max(first.end, first.start + ENOUGH))
                places.append(Quote(source, first.start, reached))
    shown = sorted(places[:MOST_PLACES], key=lambda x: (x.source.document, x.source.start + x.start))
    return asked.answered(shown, None, MENTIONS) if shown else None
