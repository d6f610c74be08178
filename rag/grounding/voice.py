"""Where a party stands in a sentence: as its subject or an object, and whether it acts or is acted on."""

import re
from typing import NamedTuple

from rag.grounding.grammar import (
    BE,
    CONJUNCTIONS,
    DETERMINERS,
    PREPOSITIONS,
    bare,
    is_auxiliary,
    is_listed_verb,
    is_past,
)
from rag.grounding.parties import Party
from rag.text.language import word_set
from rag.text.words import stems

_ARTICLE = re.compile(r"\b(?:[Tt]he|[Aa]n?) $")
_OPENERS = CONJUNCTIONS | word_set("but so then after before until once although")
_BEFORE_AN_OBJECT = word_set("to by from of for")
_AFTER_AN_OBJECT = PREPOSITIONS | DETERMINERS | CONJUNCTIONS
_BEFORE_THE_VERB = word_set(
    "to be been not never also hereby agree agrees agreed need needs required obliged allowed entitled "
    "the right now still only then"
)
_RECEIVING = frozenset(stems(["receive", "get", "got", "obtain"]))
_REACH = 80  # characters


class Act(NamedTuple):
    verb: str  # its stem
    is_passive: bool
    is_denied: bool


class Place(NamedTuple):
    """A party in its sentence."""

    text: str
    party: Party

    @property
    def in_full(self) -> str:
        return "the " * bool(_ARTICLE.search(self._lead)) + self.party.name

    @property
    def act(self) -> Act | None:
        """If it is a subject."""
        words = self._after
        first = next((x for x in words if not x.endswith("ly") and x not in ("also", "hereby")), "")
        if not (self._opens and _may_be_verb(first)):
            return None
        words = list(map(bare, words))
        helping = [is_auxiliary(x) or x in _BEFORE_THE_VERB or x.endswith("ly") for x in words]
        at = helping.index(False) if False in helping else 0
        is_passive = at > 0 and is_past(words[at]) and words[at - 1] in BE | {"be", "been"}
        is_denied = any(x in ("not", "never", "cannot") or x.endswith("n't") for x in words[:at])
        return Act(stems([words[at]])[0], is_passive, is_denied)

    @property
    def is_object(self) -> bool:
        """Not if it only describes a noun, as in "the Acme lease"."""
        before, after = self.before, self._after
        ends = self.text[self.party.end : self.party.end + 1] in ".,;"
        ends |= bool(after) and (after[0] in _AFTER_AN_OBJECT or not after[0][0].isalpha())
        return (
            not (self.act or is_auxiliary(before))
            and ends
            and (before in _BEFORE_AN_OBJECT or _may_be_verb(before))
        )

    def acts_on(self, other: "Place") -> bool | None:
        """False if the other acts on this one. None unless they are one sentence's subject and object."""
        if other.party < self.party:
            acts = other.acts_on(self)
            return None if acts is None else not acts
        act, link = self.act, other.before
        if not act or other.text != self.text or not other.is_object:
            return None
        if act.is_passive or act.verb in _RECEIVING:
            return False if link == ("by" if act.is_passive else "from") else None
        return None if link in ("by", "from", "of") else True

    @property
    def _opens(self) -> bool:
        before = self.before
        return before[-1:] in ",;:.)•●" or before[-1].isdigit() or before.lower() in _OPENERS

    @property
    def _lead(self) -> str:
        return self.text[max(self.party.start - _REACH, 0) : self.party.start]

    @property
    def before(self) -> str:
        """The word in front of it and its article."""
        return (_ARTICLE.sub("", self._lead).split() or [""])[-1]

    @property
    def _after(self) -> list[str]:
        rest = self.text[self.party.end : self.party.end + _REACH]
        return rest.split() if rest[:1] == " " else []


def _may_be_verb(word: str) -> bool:
    is_verb = is_auxiliary(word) or is_past(word) or is_listed_verb(word) or word.endswith(("s", "ed"))
    return is_verb and word.islower() and word not in _AFTER_AN_OBJECT


def replaced(text: str, words: dict[Party, str]) -> str:
    """Each party gives way, with its article."""
    for party in sorted(words, reverse=True):
        text = _ARTICLE.sub("", text[: party.start]) + words[party] + text[party.end :]
    return text
