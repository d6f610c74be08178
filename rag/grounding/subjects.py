"""Works out which documents a claim is about, and cuts one about several into a part for each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Protocol

from rag.grounding.every import readings
from rag.grounding.grammar import is_predicate
from rag.grounding.mentions import Quantity, mentions
from rag.text.words import content_stems, tokens

Ids = frozenset[str]
Stretch = tuple[int, int]

MOST_PARTS, MOST_NAMED = 12, 30  # a claim with more is held against all of its documents at once

_AND = re.compile(r"(?:,? (?:and|&|as well as|und|y|et)|,) (?:(?:the|in|in the|under the|of|for) )?", re.I)
_LINKS = ("by", "in", "to", "on", "at", "from", "with", "for", "under")
_ASIDE = re.compile(r"(?: \([^()]{0,120}\))?")
_NEXT_CLAUSE = re.compile(
    r"(?:; |,? (?:while|whereas|but|compared (?:with|to)|versus|vs\.?|against|followed by|ahead of"
    r"|während|mientras|tandis que) )|(,? (?:and|und|y|et) |, )",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:it|its|they|their|he|his|she|her)\b", re.IGNORECASE)
_EVERY = re.compile(r"\W{0,3}(?:(?:yes|no)\W{1,3})?(?:in |under )?(?:both|each|all|neither|they)\b", re.I)


@dataclass(frozen=True)
class Naming:
    """Words that name documents."""

    start: int
    end: int
    text: str
    documents: Ids
    name: str  # what another document would call the same thing
    is_sure: bool = False  # they speak of the document, and not only of someone in it
    is_idle: bool = False  # they say nothing else, as a party's name does
    is_topic: bool = False  # what the document is about, such as an address


class Documents(Protocol):
    """All that are in scope, whether or not a source is from them."""

    def named_in(self, text: str) -> Sequence[Naming]:
        """In the order of the text."""

    def mention(self, documents: Ids, name: str) -> bool:
        """Whether their text has it."""

    def looks_beyond(self, text: str) -> bool:
        """As "the other contracts" does."""

    def is_rival(self, document: str, others: Ids) -> bool:
        """Whether it is of their kind, and someone else's."""

    def goes_by(self, document: str, text: str, others: Ids) -> bool:
        """Whether the text has a name from its title that theirs lack."""

    def of_kind(self, noun: str) -> Sequence[Ids]:
        """Those of each "lease", "tenant" or "company"."""

    def thread_of(self, document: str) -> Ids:
        """Empty unless it is a mail."""

    def roles_in(self, documents: Ids) -> Mapping[str, str]: ...

    def called(self, documents: Ids) -> str: ...


@dataclass(frozen=True)
class Part:
    text: str
    documents: Ids = frozenset()  # empty if it could be about any
    namings: tuple[Naming, ...] = ()  # none if it takes its documents from what came before
    words: tuple[str, ...] = ()  # that only say which
    is_firm: bool = True  # it cannot have moved on to another document of the same kind
    is_clause: bool = False  # it may lean on the others for its verb
    follows: str = ""  # the first clause, if it is a later one

    @property
    def bare(self) -> str:
        return without(self.text, self.words)

    @property
    def said(self) -> str:
        """Less "at Mill Lane" in "The rent at Mill Lane is…", which no clause of that lease repeats."""
        text = self.text
        for name in (each.text for each in self.namings if each.is_topic):
            found = re.search(rf" (?:at|for|on) {re.escape(name)} ", text)
            if found and is_predicate(text[found.end() :]):
                text = text.replace(found[0], " ", 1)
        return text


class Subjects:
    def __init__(self, documents: Documents, question: str) -> None:
        self._documents = documents
        self._question = question

    def parts(self, claim: str, before: Sequence[str] = ()) -> list[Part]:
        earlier = self._inherited(claim, before)
        known = _union(earlier)
        if not (namings := self._named(claim, known)):
            return earlier
        if len(namings) > MOST_NAMED:
            return [Part(claim, _union(namings))]
        opening = claim[: namings[0].start]
        # "It competes with Acme" is not about Acme, though "In its report, Acme says" is.
        if _PRONOUN.search(opening) and not (namings[0].is_sure or opening.endswith(", ")):
            joints = (each for each in _NEXT_CLAUSE.finditer(opening) if not each[1])
            joint = next((each for each in joints if not _PRONOUN.search(opening, each.end())), None)
            first = self._inherited(opening[: joint.start()] if joint else claim, before)
            if _union(first):
                rest = list(islice(self._cut(claim[joint.end() :], known), MOST_PARTS + 1)) if joint else []
                parts = [replace(part, is_clause=bool(rest)) for part in (*first, *rest)]
                return parts if len(rest) <= MOST_PARTS else [Part(claim, _union(first) | _union(namings))]
        parts = list(islice(self._cut(claim, known), MOST_PARTS + 1))
        return parts if len(parts) <= MOST_PARTS else [Part(claim, _union(namings))]

    def each(self, claim: str, before: Sequence[str]) -> tuple[list[Part], int]:
        """For "both leases": a part for each that may be meant, and how many of them must hold."""
        if not (found := readings(claim)) or self._documents.named_in(claim):
            return [], 0
        asked = [each.documents for each in self._documents.named_in(self._question)]
        for noun, count, single in found:
            # A bare "both" may as well mean two things that the last claim has listed.
            if not noun and re.search(r"\b(?:and|two|three|four)\b", "".join(before[-1:])):
                continue
            earlier = before if noun else before[-(count or 0) :]
            named = [x.documents for text in reversed(earlier) for x in self._documents.named_in(text)]
            if noun:
                groups = list(self._documents.of_kind(noun))
                met = list(dict.fromkeys(x for ids in (*named, *asked) for x in groups if ids <= x))
                is_within_one = len(met) < 2 and (len(set(asked)) == 1 or (named and not met))
                if is_within_one:  # "both reports" may be what one contract asks for
                    continue
                groups = met[:count] if len(met) >= (count or 2) else groups
            else:
                groups = next(
                    (x for ids in (named, asked) if len(x := list(dict.fromkeys(ids))) == count), []
                )
            if (count or 2) <= len(groups) <= MOST_PARTS:
                words = tuple(re.findall(rf"\b[Tt]he {re.escape(noun)}\b", single)[:1]) if noun else ()
                return [Part(single, each, words=words) for each in groups], count or len(groups)
        return [], 0

    def whole(self, claim: str, parts: Sequence[Part]) -> Part:
        words = tuple(dict.fromkeys(word for part in parts for word in part.words if word in claim))
        return Part(claim, _union(parts), words=words)

    def _named(self, text: str, known: Ids) -> list[Naming]:
        """Less the names that the documents in hand have too: "in Beijing" does not mean Beijing Acme Ltd."""
        namings = self._documents.named_in(text)
        known = _union([each for each in namings if each.is_sure]) or known
        kept = []
        for each in namings:
            is_own = each.is_idle or not known or each.documents & known
            if is_own or not self._documents.mention(known, each.name):
                kept.append(each)
                known |= each.documents
        return kept

    def _cut(self, text: str, known: Ids) -> Iterable[Part]:
        """Lazily, since each further list doubles the parts."""
        namings = self._named(text, known)
        if run := _listed(text, namings):
            return (part for each in _one_by_one(text, run) for part in self._cut(each, known))
        cuts = [cut for pair in pairwise(namings) if (cut := _between(text, *pair))]
        if not cuts:
            return [_whole(text, namings)]
        edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
        first, *others = (
            replace(_whole(text[start:end], [x for x in namings if start <= x.start < end]), is_clause=True)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        return [first, *(replace(x, text=_like(first, x), follows=first.text) for x in others)]

    def _inherited(self, claim: str, before: Sequence[str]) -> list[Part]:
        """From the nearest claim that names any. If that names several, "Both" is about each."""
        documents = self._documents
        asked = _union(self._named(self._question, frozenset()))
        for text in () if documents.looks_beyond(claim) else (*reversed(before), self._question):
            if documents.looks_beyond(text):
                break
            if not (namings := self._named(text, asked if text is not self._question else frozenset())):
                continue
            groups = list(dict.fromkeys(each.documents for each in _leading(text, namings)))
            if _EVERY.match(claim) and len(groups) <= MOST_PARTS:
                return [Part(claim, each) for each in groups]
            known, points_back = _union(_leading(text, namings)), bool(_PRONOUN.search(claim, 0, 12))
            if points_back:
                return [Part(claim, known)]
            return [Part(claim, known | asked, is_firm=known <= asked)]
        return [Part(claim)]


def without(claim: str, words: Sequence[str]) -> str:
    """Unless that leaves nothing. Within their documents, those words would only find the title page."""
    rest = claim
    for each in words:
        rest = rest.replace(each, " ")
    return rest if content_stems(tokens(rest)) else claim


def has_name(text: str, name: str) -> bool:
    pattern = r"[\W_]{0,3}".join(map(re.escape, re.findall(r"[^\W_]+", name)))
    return bool(re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE))


def _union(some: Sequence[Naming | Part]) -> Ids:
    return frozenset().union(*(each.documents for each in some))


def _leading(text: str, namings: Sequence[Naming]) -> Sequence[Naming]:
    """In "Under the Acme lease, Bolt pays" the lease alone says where to look."""
    sure = [each for each in namings if each.is_sure]
    is_several = _listed(text, namings) or any(_between(text, *pair) for pair in pairwise(namings))
    return sure if sure and not is_several else namings


def _whole(text: str, namings: Sequence[Naming]) -> Part:
    # "Acme pays the rent at Mill Lane" is held to Acme's lease.
    named = [each for each in namings if not each.is_topic]
    leading = [each for each in namings if each.is_sure] or named or namings
    # A second company is something that the sentence says of the first.
    own = [each for each in leading if each.is_sure or each.documents & leading[0].documents]
    own += [each for each in namings if each.is_topic and each.documents & _union(leading)]
    words = tuple(each.text for each in own if each.is_idle)
    return Part(text, _union(leading), tuple(leading), tuple(dict.fromkeys(filter(None, words))))


def _listed(text: str, namings: Sequence[Naming]) -> list[Naming]:
    """The first list of different documents, as in "the A, B and C agreements"."""
    run: list[Naming] = []
    for naming in namings:
        aside = _ASIDE.match(text, naming.end)
        end = aside.end() if aside else naming.end
        each = replace(naming, end=end)
        if run and each.start < run[-1].end:
            continue
        gap = text[run[-1].end : each.start] if run else ""
        if _AND.fullmatch(gap) and run[-1].text and each.documents.isdisjoint(run[-1].documents):
            run.append(each)
            if gap.strip() != "," and not gap.startswith(", the"):
                return run
        else:
            run = [each]
    return []


def _one_by_one(text: str, run: Sequence[Naming]) -> list[str]:
    """The sentence with each member of the list in place of the list, and of figures "respectively"."""
    rest = text[run[-1].end :]
    figures = [x for x in mentions(rest) if isinstance(x, Quantity) and not x.is_year]
    rests = [rest] * len(run)
    if "respectively" in rest and len(figures) == len(run):
        after = re.sub(r",? respectively", "", rest[figures[-1].end :])
        rests = [rest[: figures[0].start] + each.text + after for each in figures]
    # "The A and B agreements" has its noun once.
    noun = f" {run[-1].text.split()[-1]}" if run[-1].is_sure and " " in run[-1].text else ""
    members = [each.text + noun * (not each.is_sure) for each in run]
    asides = [text[each.start + len(each.text) : each.end] for each in run]
    return [text[: run[0].start] + "".join(each) for each in zip(members, asides, rests, strict=True)]


def _between(text: str, first: Naming, second: Naming) -> Stretch | None:
    """The words that join a clause on one document to a clause on another."""
    if not first.text or not first.documents.isdisjoint(second.documents):
        return None
    joints = list(_NEXT_CLAUSE.finditer(text, first.end, second.start))
    if strong := [each for each in joints if not each[1]]:
        return strong[-1].span()
    # "Under the Acme lease, Bolt pays" is one clause.
    is_opening = joints and joints[-1][0] == ", " and joints[-1].start() == first.end and first.is_sure
    return joints[-1].span() if joints and not is_opening else None


def _like(first: Part, later: Part) -> str:
    """After "A had 5 plants", "B 7" says "B had 7 plants". After "A is run by C", "B by D" gets its verb."""
    model, own = first.namings[0], later.namings[0]
    if not model.text:  # it names its document by a date
        return later.text
    name = re.sub(r"['’]s$", "", own.text) + "".join(re.findall(r"['’]s$", model.text))
    whole, rest = first.text.replace(model.text, name, 1), later.text.replace(own.text, "", 1).strip()
    old, new = ([x for x in mentions(text) if isinstance(x, Quantity)] for text in (whole, rest))
    places = {each.is_year: each for each in old}
    # Two figures of a kind, or a word of its own, and it cannot be told what it leaves out.
    if new and len(places) == len(old) and len({x.is_year for x in new} & set(places)) == len(new):
        words = rest
        for each in sorted(new, key=lambda each: -places[each.is_year].start):
            place, words = places[each.is_year], words.replace(each.text, " ", 1)
            whole = whole[: place.start] + each.text + whole[place.end :]
        if set(content_stems(tokens(words))) <= set(content_stems(tokens(first.text))):
            return whole if any(not each.is_year for each in new) else later.text
        return later.text
    link = rest.partition(" ")[0]
    if link in _LINKS and later.text.startswith(own.text) and f" {link} " in whole:
        return f"{whole.rpartition(f' {link} ')[0]} {rest}"
    return later.text
