"""What "the video", "the lecture" and "my notes" mean. Without such a document they are ordinary words."""

import re
from collections.abc import Mapping

from rag.library.about.recognise import RECORDING
from rag.text.language import word_set
from rag.tools.focus.profiles import Profile

NOTES = "notes"
MEDIA = word_set("recording video audio podcast clip voicemail subtitle aufnahme grabacion enregistrement")
# Slides or a text may be called so too.
OCCASIONS = word_set(
    "episode webinar talk speech interview meeting call lecture class seminar transcript vortrag vorlesung"
)
# It says where to look, and not what to find.
PLACE = re.compile(
    r"\b(?:in|from|on|during|according to) (?:the|my|our|this|that) (\w{1,20})"
    r"(?: ?[,:]|(?= ?[?.!]|$| (?:wh(?:at|en|ere|o|y|ich)|how)\b))",
    re.IGNORECASE,
)


def is_heard(word: str) -> bool:
    return not (MEDIA | OCCASIONS).isdisjoint((word, word.removesuffix("s")))


def called(word: str, profiles: Mapping[str, Profile]) -> frozenset[str]:
    """The documents that go by this noun. None for an occasion of which there is no recording."""
    forms = word, word.removesuffix("s")
    having = frozenset(key for key, each in profiles.items() if not each.labels.isdisjoint(forms))
    if word == NOTES:
        return frozenset(key for key in having if not profiles[key].kinds & {"contract", "report"})
    if not is_heard(word):
        return frozenset()
    heard = recordings(profiles)
    if not MEDIA.isdisjoint(forms):
        return having & heard or heard
    return having if having & heard else frozenset()


def recordings(profiles: Mapping[str, Profile]) -> frozenset[str]:
    return frozenset(key for key, each in profiles.items() if RECORDING in each.kinds)
