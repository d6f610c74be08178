"""A contract, told by its title or by a preamble that names parties, with its date."""

import re

from rag.library.about import parties as find
from rag.library.about.dates import date_after, dates_in, first_date
from rag.library.about.kinds import titled
from rag.library.about.names import distinct
from rag.library.about.opening import LONGEST_TITLE, Opening
from rag.library.about.parties import Party, is_role, is_short_for
from rag.types import About

PARTIES_WITHIN = 4_000  # characters
CONTENTS_WITHIN = 30_000
LONGEST_INITIALS = 4
_ITSELF = re.compile(r"\b[Tt]his (?:[Ll]etter [Aa]greement|Agreement|Contract|AGREEMENT)\b")
_DATED = re.compile(
    r"\b(?:effective(?: date of this [\w ]{1,40} (?:shall be|is))?|dated|date ?:|made"
    r"|entered into|commenc\w{1,5}|beginnt|datum|vom|fecha|en date)",
    re.IGNORECASE,
)
_SIGNED_ON = re.compile(r"\bDated? ?:|\bDATED? ?:")
_PREAMBLE = re.compile(r"\n(?:This|THIS) [^\n]{0,250}?(?i:by and (?:between|among))")
_LEAD_IN = re.compile(r" (?:entered into |made )?(?:by and )?between:?$| \(page \d of \d{1,3}\)$", re.I)
_OTHER_DATE = re.compile(r"(?:that certain|Act of|expires?|until|through|amends?)\b[^.\n]{0,120}$")
OF_ANOTHER = re.compile(r"^(?i:whereas)|that certain|(?<!Date[\"”]) (?:means|shall mean) ")


def contract(opening: Opening) -> About | None:
    kind, title = titled(opening)
    front = opening.text[:PARTIES_WITHIN]
    if kind == "contract" and not _PREAMBLE.search(front):  # a table of contents may come first
        later = _PREAMBLE.search(opening.whole, 0, CONTENTS_WITHIN)
        if later and "contents" in front.lower():
            front = opening.whole[later.start() : later.start() + PARTIES_WITHIN]
    parties, end = find.named_between(front)
    has_roles = sum(any(map(is_role, party.terms)) for party in parties) >= 2
    is_legal = len(_ITSELF.findall(opening.text)) >= (1 if parties else 3)
    if kind != "contract":
        if not (is_legal or has_roles) or (kind and not parties):
            return None
        subject = next((line[4:] for line in opening.lines[:20] if line.lower().startswith("re: ")), "")
        title = subject[:LONGEST_TITLE] or opening.title
    others = (
        *find.defined(front),
        *find.labelled(opening.lines[:20]),
        *find.signatories(opening.whole),
    )
    for party in others:
        same = next((known for known in parties if _is_same(party, known)), None)
        if same:
            same.terms = same.terms or party.terms
        elif len(parties) < 2:
            parties.append(party)
    if not parties and title in opening.lines[1:2] and 0 in opening.display_lines:
        parties += find.above_title(opening.lines[0])
    find.undefined_role(parties, opening.text)
    names, roles = [], {}
    for party in parties:
        names.append(party.name)
        for term in party.terms:
            is_short = is_short_for(term, party.name)
            if not is_role(term) and (is_short or _is_coined(term)):
                names.append(term)
            if is_role(term) or term.casefold() not in party.name.casefold():
                roles[term.title() if term.isupper() and is_role(term) else term] = party.name
    title = title and _LEAD_IN.sub("", title)
    date = _date(opening, front[: end or 400])
    return About(title=title, kind="contract", names=distinct(names), roles=roles, date=date)


def _is_same(one: Party, other: Party) -> bool:
    return is_short_for(one.name.lower(), other.name) or is_short_for(other.name.lower(), one.name)


def _is_coined(term: str) -> bool:
    """Such as "Power2Ship" or "HSNS", which no dictionary has."""
    if term.isupper():
        return len(term) <= LONGEST_INITIALS
    return " " not in term and not (term.istitle() and term.isalpha())


def _date(opening: Opening, preamble: str) -> str | None:
    """The day that it is made on, takes effect on, or else is signed on. Not that of an earlier contract."""
    for found in dates_in(preamble):
        if not _OTHER_DATE.search(preamble[max(found.start - 140, 0) : found.start]):
            return found.date
    own = "\n".join(line for line in opening.lines if not OF_ANOTHER.search(line))
    signing = opening.whole.partition("IN WITNESS")[2][:800]
    return date_after(_DATED, own, 12) or first_date(signing[:300]) or date_after(_SIGNED_ON, signing, 3)
