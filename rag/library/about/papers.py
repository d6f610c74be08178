"""A research paper: a title, then authors and their institutions, then an abstract."""

import re

from rag.library.about.dates import first_date
from rag.library.about.names import distinct
from rag.library.about.opening import LONGEST_TITLE, Opening
from rag.library.about.vocabulary import LABS
from rag.text.language import word_set
from rag.types import About

MOST_AUTHORS = 12
_ABSTRACT = re.compile(r"(?:A ?BSTRACT|Abstract|Zusammenfassung|Résumé|Resumen)(?:$|[.:—–-]| [A-Z])")
_REFERENCES = re.compile(r"\n(?:\d{1,2}\.? )?(?:References|R ?EFERENCES|Bibliography|Literatur)\n")
_VENUE = re.compile(
    r"(?:published|accepted|under review|preprint|proceedings|arxiv|journal|findings of)\b", re.I
)
_ADDRESS = re.compile(r"\{[^{}]{0,300}\} ?@\S{1,80}|(?<!\S)\S{1,80}@\S{1,80}|https?://\S{1,200}")
_SEPARATOR = re.compile(
    r"[,;|·•*∗†‡§¶♠♣♦♢♡♥⋆◦¹²³⁴⁵⁶⁷⁸⁹⁰\d]| and (?=\S{1,30} \S)| & "
    rf"| (?=(?i:{'|'.join(sorted(LABS))})\b)(?<!Google )"
)
_INSTITUTION = re.compile(
    r"\b(?:Universi|Institu|College|School|Department|Dept|Faculty|Academy|Laborator|Labs?\b"
    r"|Research|Cent(?:er|re)|Hospital|Polytech|Hochschule|École|Foundation|Inc\b|Corp|Ltd|GmbH|[A-Z]{2,5}\b)"
)
_MARKED = re.compile(r"[*∗†‡§♠♣♦♢♡¹²³⁴⁵]|\d ?[A-Z][^.]{0,60}(?:,|$)")
_UNIT = re.compile(r"(?:Department|Dept|Faculty|School of|College of|Division)")
_PARTICLES = word_set("van von de der den da di la le del bin al of for and at the")


def paper(opening: Opening) -> About | None:
    end = next((at for at, line in enumerate(opening.lines[:40]) if _ABSTRACT.match(line)), None)
    if end is None:  # some journals print the abstract with no heading
        end = next((at for at, line in enumerate(opening.lines[:15]) if len(line) > 500), 0)
        front = " ".join(opening.lines[:end])
        if not ("Universi" in front or "Institut" in front) or not _REFERENCES.search(opening.whole):
            return None
    places = [at for at in opening.display_lines if at < end and not _VENUE.match(opening.lines[at])]
    if not places:
        return None
    first = next((at for at in places if opening.blocks[at].kind == "heading"), places[0])
    last = opening.title_lines[-1] if first in opening.title_lines else first
    while last + 1 in places and opening.lines[last].isupper() and opening.lines[last + 1].isupper():
        last += 1
    authors, institutions = _credits(opening.lines[last + 1 : end])
    if authors and not institutions:  # they may be in a footnote
        notes = zip(opening.lines[end:], opening.blocks[end:], strict=False)
        first_page = opening.blocks[0].page
        marked = [
            line
            for line, block in notes
            if block.page == first_page and block.kind != "heading" and _MARKED.match(line)
        ]
        institutions = _credits(marked, after_authors=True)[1]
    roles = {"Authors": "; ".join(authors), "Institutions": "; ".join(institutions)}
    return About(
        title=" ".join(opening.lines[first : last + 1])[:LONGEST_TITLE],
        kind="paper",
        names=distinct([*authors, *institutions]),
        roles={role: names for role, names in roles.items() if names},
        date=first_date(" ".join(opening.lines[:end])),
    )


def _credits(lines: list[str], after_authors: bool = False) -> tuple[list[str], list[str]]:
    authors: list[str] = []
    institutions: list[str] = []
    for line in lines:
        is_place = False  # what follows an institution on its line is its town, or another institution
        is_marked = bool(authors and _MARKED.match(line)) and line[0] not in "*∗"
        for name in filter(None, map(_name, _SEPARATOR.split(_ADDRESS.sub(",", line[:600])))):
            if (authors or after_authors) and (_is_institution(name) or (is_marked and not is_place)):
                is_place = True
                if not _UNIT.match(name) and name not in ("USA", "UK") and len(name) > 2:
                    institutions.append(name)
            elif is_place and institutions and re.fullmatch(r"University of \w+", institutions[-1]):
                institutions[-1] += f", {name}"  # its campus
            elif not is_place and " " in name:
                authors += _people(name.split())
    return distinct(authors)[:MOST_AUTHORS], distinct(institutions)[:MOST_AUTHORS]


def _name(piece: str) -> str:
    words = piece.strip(" .()").removeprefix("and ").split()
    is_name = words and all(word[0].isupper() or word in _PARTICLES for word in words)
    is_month = len(words) == 1 and first_date(f"{piece} 2000")
    return " ".join(words) if is_name and not is_month else ""


def _is_institution(name: str) -> bool:
    is_shouted = name.isupper() and " " in name  # an author in capitals is no abbreviation
    return name.split()[0].lower() in LABS or bool(_INSTITUTION.search(name.title() if is_shouted else name))


def _people(words: list[str]) -> list[str]:
    """Names that only wide spaces parted are taken two words at a time, if that comes out even."""
    full = [at for at, word in enumerate(words) if word[0].isupper() and len(word.rstrip(".")) > 1]
    if len(full) < 4 or len(full) % 2:
        return [" ".join(words)]
    ends = [at + 1 for at in full[1::2]]
    return [" ".join(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
