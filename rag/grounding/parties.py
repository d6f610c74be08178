"""The people, firms and roles that a claim or a source names, and which of them are the same."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rag.grounding.evidence import Span
from rag.grounding.mails import voice_at
from rag.grounding.mentions import Name, mentions
from rag.library.about.vocabulary import NO_PARTY, ROLES
from rag.text.language import word_set
from rag.text.words import stems, stems_of, tokens

_LEGAL_FORM = re.compile(
    r",? \b(?:inc|incorporated|corp|corporation|co|ltd|limited|llc|plc|gmbh|ag)\b.*", re.IGNORECASE
)
_ROLE = re.compile(r"\b(?:[Tt]he|[Aa]n?) (\w+)")
_WE = re.compile(r"\b(?:[Ww]e|us|(?P<own>[Oo]ur))\b")
_I = re.compile(r"\b(?:I|me|(?P<own>[Mm]y))\b")
_YOU = re.compile(r"\b[Yy]ou(?P<own>r)?\b")
_OPPOSITES = [
    set(pair.split("/"))
    for pair in word_set(
        "landlord/tenant lessor/lessee buyer/seller purchaser/vendor supplier/customer licensor/licensee "
        "lender/borrower employer/employee franchisor/franchisee contractor/client"
    )
]
_SENTENCE_END = re.compile(r"\n|(?<=[a-z]{4})\. ")
_ODD_NAME = re.compile(r"(?<![\w$€£.,])(?:[a-z]|\d{1,2})[A-Z]\w*+")  # eBay, 3M
_NAME_GOES_ON = re.compile(r"(?:[-.&]?\w++)++|(?<=Party) [A-Z]\b")


class Party(NamedTuple):
    start: int
    end: int
    name: str


class Parties:
    """Those of one claim."""

    def __init__(self, claim: str, roles: Mapping[str, str], passages: Sequence[str]) -> None:
        self._claim, self._passages, self._text = claim, passages, "\n".join(passages)
        names = [each for each in mentions(claim) if isinstance(each, Name)]
        own = {role: _LEGAL_FORM.sub("", name) for role, name in roles.items() if _is_role(role)}
        self._holders = roles
        self._called: dict[str, str] = {}
        for role, name in own.items():
            telling = stems_of(name).difference(*(stems_of(other) for other in own.values() if other != name))
            if said := next((each.text for each in names if telling.intersection(each.stems)), None):
                self._called[role] = said
        if self._called:
            unsaid = {role: name for role, name in own.items() if role.lower() not in claim.lower()}
            self._called = {
                role: name.title() if name.isupper() else name for role, name in unsaid.items()
            } | (self._called)

    def by_role(self, text: str) -> str:
        """For a search: a name that only the preamble has would find nothing else."""
        for role, name in self._called.items():
            if self._text.lower().count(role.lower()) > self._text.lower().count(name.lower()):
                text = text.replace(name, role)
        return text

    def by_name(self, text: str, span: Span) -> str:
        """A document says "the Distributor", "we" or "I" where a claim has the name."""
        for role, name in self._called.items():
            forms = f"{re.escape(role)}|{re.escape(role.upper())}"
            text = re.sub(rf"(?:\b[Tt]he )?(?<![“\"])\b(?:{forms})\b", name.replace("\\", ""), text)
        if name := self._called.get("Company", ""):
            text = _WE.sub(lambda found: name + "'s" * bool(found["own"]), text)
        sender, recipient, _ = voice_at(self._passages[span.passage], span.start)
        if sender:
            text = _I.sub(lambda found: sender + "'s" * bool(found["own"]), text)
            if recipient:
                text = _YOU.sub(lambda found: recipient + "'s" * bool(found["own"]), text)
        return text

    def sender(self, passage: int) -> str | None:
        """If it is a mail."""
        return voice_at(self._passages[passage], 0).writer

    def named_in(self, text: str) -> list[str]:
        """Names and roles, in order."""
        names = [(x.start, x.text) for x in mentions(text) if isinstance(x, Name) and self._is_name(x, text)]
        roles = [(x.start(1), x[1]) for x in _ROLE.finditer(text) if x[1] in ROLES]
        return list(dict.fromkeys(x for _, x in sorted([*names, *roles]) if x.lower() not in NO_PARTY))

    def placed_in(self, text: str) -> list[Party]:
        """Each mention with all its words, as "the State of Ohio" or "GPT-4"."""
        spans = [(x.start, x.end) for x in mentions(text) if isinstance(x, Name) and self._is_name(x, text)]
        spans += [x.span(1) for x in _ROLE.finditer(text) if self._is_a_role(x[1])]
        spans += [x.span() for x in _ODD_NAME.finditer(text) if not x[0][0].isdigit() or self._is_known(x[0])]
        joined: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            end += len(tail[0]) if (tail := _NAME_GOES_ON.match(text, end)) else 0
            gap = text[joined[-1][1] : start] if joined else None
            if gap in ("", " ", " & ") or (gap == " of " and not text[slice(*joined[-1])].islower()):
                start, end = joined[-1][0], max(end, joined.pop()[1])
            joined.append((start, end))
        found = (Party(start, end, text[start:end]) for start, end in joined)
        return [each for each in found if each.name.lower() not in NO_PARTY and stems_of(each.name)]

    def are_two(self, claimed: str, other: str) -> bool:
        """Whether a party of the claim is surely not this one of the sources."""
        mine, theirs = self._aliases(claimed), self._aliases(other)
        if any(may_be_one(one, two) for one in mine for two in theirs):
            return False
        if {self._is_title(x) for x in mine}.isdisjoint(self._is_title(x) for x in theirs):
            # Nothing says whose role it is, unless a sentence that defines neither uses both.
            title, name = (claimed, other) if self._is_title(claimed) else (other, claimed)
            return any(f"the {title.lower()}" in said and name.lower() in said for said in self._sentences)
        # A role that the sources never use may be another word for theirs, as "tenant" for "lessee".
        is_theirs = claimed.lower() in self._text.lower() or {claimed.lower(), other.lower()} in _OPPOSITES
        return len(mine) > 1 or not _is_role(claimed) or is_theirs

    def _aliases(self, name: str) -> set[str]:
        """With its role or short name, or with the holder of the role."""
        found = {name}
        for role, holder in self._holders.items():
            if name.lower() == role.lower() or (not _is_role(name) and _words(name) <= _words(holder)):
                found |= {role, holder}
        return found

    @cached_property
    def _sentences(self) -> list[str]:
        return [each.lower() for each in _SENTENCE_END.split(self._text) if not {"“", '"'} & set(each)]

    def _is_a_role(self, word: str) -> bool:
        """Also "the state", where the sources speak of "the State"."""
        return word in ROLES or (
            word.islower() and bool(re.search(rf"the {word.title()}\b(?! [A-Z])", self._text))
        )

    def _is_title(self, name: str) -> bool:
        return _is_role(name) or f"the “{name}”" in self._text or f'the "{name}"' in self._text

    def _is_known(self, name: str) -> bool:
        return any(name in holder.split() for holder in self._holders.values())

    def _is_name(self, name: Name, text: str) -> bool:
        """A sentence's first word has its capital whatever it is."""
        if not name.text.isalpha() or name.text.lower() in ROLES or not name.text.istitle():
            return True
        if text[: name.start].rstrip()[-1:] not in ("", ".", ":", ")", "•"):
            return True
        is_known = name.text in " ".join(self._called.values())
        return is_known or bool(re.search(rf"(?:[a-z,]|\b(?:From|To|Cc):) {name.text}\b", self._text))


def _is_role(name: str) -> bool:
    return name.partition(" ")[0].lower() in ROLES


def _words(name: str) -> set[str]:
    """Unlike `stems_of`, it tells Party A from Party B."""
    return set(stems(tokens(_LEGAL_FORM.sub("", name) or name))) - {"the"}


def may_be_one(one: str, other: str) -> bool:
    mine, theirs = _words(one), _words(other)
    short, long = sorted((one, other), key=len)
    initials = "".join(word[0] for word in long.split() if word[0].isupper())
    is_short_form = short.isupper() and len(initials) > 1 and (short in initials or initials in short)
    return mine <= theirs or theirs <= mine or is_short_form
