"""Reads "both leases", "neither company" and "all three" as a claim about each of them."""

import re
from typing import NamedTuple

from rag.grounding.grammar import is_auxiliary, is_past, is_predicate

_COUNTS = {word: n for n, word in enumerate(["two", "three", "four", "five", "six", "seven", "eight"], 2)}
_COUNT = "|".join(_COUNTS)
_EVERY = re.compile(
    rf"\b(?P<word>both|neither|none|all|each|every)(?P<of> of)?(?P<the> the| these| those| your| our)?"
    rf"(?: (?P<count>{_COUNT}))?(?: them)?\b",
    re.IGNORECASE,
)
_OPENS = re.compile(r"(?:^|: |, )(?:(?:in|under|for) )?$", re.IGNORECASE)


class Every(NamedTuple):
    noun: str  # empty for a bare "both"
    number: int | None
    single: str  # the claim, said of one


def readings(claim: str) -> list[Every]:
    """One for each word that may be its noun."""
    found = []
    for match in list(_EVERY.finditer(claim))[:3]:
        word, before = match["word"].lower(), claim[: match.start()]
        count = 2 if word in ("both", "neither") else _COUNTS.get((match["count"] or "").lower())
        opens, denies = bool(_OPENS.search(before[-12:])), word in ("neither", "none")
        # "All reports are due in May" speaks of what a document asks for.
        if not (count or match["the"] or (opens and word in ("each", "every"))):
            continue
        rest = claim[match.end() :]
        if count and opens and is_predicate(rest.strip()):
            found.append(Every("", count, before + "it" + _denied(rest) if denies else claim))
        words = re.match(r" ([\w-]{2,30})(['’]s?)?(?: ([\w-]{2,30})(['’]s?)?)?", rest)
        for at in (1, 3) if words else ():
            if words and (noun := words[at]):
                one = re.sub(r"s$", "", re.sub(r"ies$", "y", noun))
                after = rest[max(words.end(at), words.end(at + 1)) :]
                article = "The" if match["word"].istitle() else "the"
                named = before + article + rest[: words.start(at)] + one + "'s" * bool(words[at + 1])
                if not denies:
                    found.append(Every(one.lower(), count, named + after))
                else:
                    is_subject = opens and not words[at + 1] and not before[-2:].strip().isalpha()
                    found.append(Every(one.lower(), count, named + _denied(after) if is_subject else claim))
    return found


def _denied(predicate: str) -> str:
    verb, _, rest = predicate.strip().partition(" ")
    if is_auxiliary(verb) and verb not in ("has", "have", "had"):
        return f" {verb} not {rest}"
    if is_past(verb):
        return f" never {verb} {rest}"
    return f" does not {'have' if verb == 'has' else verb.removesuffix('s')} {rest}"
