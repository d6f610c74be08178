"""Who does what. The model takes two parties for synonyms, so it is asked which of them fits better."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from rag.grounding.mentions import Name, mentions
from rag.library.about.vocabulary import NO_PARTY, ROLES
from rag.text.words import content_stems, tokens

_LEGAL_FORM = re.compile(
    r",? \b(?:inc|incorporated|corp|corporation|co|ltd|limited|llc|plc|gmbh|ag)\b.*", re.IGNORECASE
)
_ROLE = re.compile(r"\b(?:[Tt]he|[Aa]n?) (\w+)")
_WE = re.compile(r"\b(?:[Ww]e|us|(?P<own>[Oo]ur))\b")
_I = re.compile(r"\b(?:I|me|(?P<own>[Mm]y))\b")
_SENDER = re.compile(r"^From:? ([^<\n|]{2,60})", re.MULTILINE)
_LISTED = re.compile(r"(?:'s)?(?:,? (?:and|or|&|with|of)|,|/|\s?\() ?(?:the )?")
_OFTEN = 3  # times that the sources name a party


class Parties:
    """Those of one claim."""

    def __init__(self, claim: str, roles: Mapping[str, str], passages: Sequence[str]) -> None:
        self._claim, self._passages, self._text = claim, passages, "\n".join(passages)
        names = [each for each in mentions(claim) if isinstance(each, Name)]
        own = {role: _LEGAL_FORM.sub("", name) for role, name in roles.items() if _is_role(role)}
        self._called: dict[str, str] = {}
        for role, name in own.items():
            telling = _stems(name).difference(*(_stems(other) for other in own.values() if other != name))
            if said := next((each.text for each in names if telling.intersection(each.stems)), None):
                self._called[role] = said
        self.roles = " ".join(self._called)  # under which the sources speak of those that the claim names
        if self._called:
            unsaid = {role: name for role, name in own.items() if role.lower() not in claim.lower()}
            self._called = {
                role: name.title() if name.isupper() else name for role, name in unsaid.items()
            } | (self._called)

    def by_name(self, text: str, passage: int) -> str:
        """A document says "the Distributor", "we" or "I" where a claim has the name."""
        for role, name in self._called.items():
            text = re.sub(rf"(?:\b[Tt]he )?(?<![“\"])\b{re.escape(role)}\b", name.replace("\\", ""), text)
        if name := self._called.get("Company", ""):
            text = _WE.sub(lambda found: name + "'s" * bool(found["own"]), text)
        if sender := _SENDER.search(self._passages[passage]):
            text = _I.sub(lambda found: sender[1].strip() + "'s" * bool(found["own"]), text)
        return text

    def named_in(self, text: str) -> list[str]:
        """Names and roles, in order."""
        names = [(x.start, x.text) for x in mentions(text) if isinstance(x, Name) and self._is_name(x, text)]
        roles = [(x.start(1), x[1]) for x in _ROLE.finditer(text) if x[1] in ROLES]
        return list(dict.fromkeys(x for _, x in sorted([*names, *roles]) if x.lower() not in NO_PARTY))

    def exchanged(self, clause: str, premise: str) -> Iterator[tuple[str, str, str]]:
        """The clause with a party of the premise in the place of its own, and those two."""
        known, claimed = _stems(premise), _stems(self._claim)
        own = [each for each in self.named_in(clause) if _stems(each)]
        present = [each for each in own if _stems(each) & known]
        for one, other in combinations(present[:3], 2):
            gap = clause.partition(one)[2].partition(other)[0]
            if not _LISTED.fullmatch(gap) and _stems(one).isdisjoint(_stems(other)):
                yield _swapped(clause, one, other), one, other
        others = [each for each in self.named_in(premise) if not _stems(each) <= claimed]
        for one in own[:3]:
            is_absent = not _stems(one) <= known
            if is_absent or self._is_party(one):
                rivals = [x for x in others if self._is_party(x) or (is_absent and not self._is_party(one))]
                for other in rivals[:1]:
                    yield clause.replace(one, other), one, other

    def _is_name(self, name: Name, text: str) -> bool:
        """A sentence's first word has its capital whatever it is."""
        if not name.text.isalpha() or name.text.lower() in ROLES or not name.text.istitle():
            return True
        if text[: name.start].rstrip()[-1:] not in ("", ".", ":", ")", "•"):
            return True
        is_known = name.text in " ".join(self._called.values())
        return is_known or bool(re.search(rf"[a-z,] {name.text}\b", self._text))

    def _is_party(self, name: str) -> bool:
        """A defined term has an article, and a party seldom."""
        if _is_role(name) or name in self._called.values():
            return True
        found = re.findall(rf"(\b(?:the|this|such|any|all|a) )?\b{re.escape(name)}\b", self._text, re.I)
        return len(found) >= _OFTEN and not any(found) and name.lower() not in self._text


def _is_role(name: str) -> bool:
    return name.partition(" ")[0].lower() in ROLES


def _stems(text: str) -> set[str]:
    return set(content_stems(tokens(text)))


def _swapped(text: str, one: str, other: str) -> str:
    return re.sub(f"{re.escape(one)}|{re.escape(other)}", lambda x: other if x[0] == one else one, text)
