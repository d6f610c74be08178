"""Where a document's numbered clauses, annexes and definitions begin and end, and which terms it defines."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from rag.reading.blocks import SECTION_SEPARATOR
from rag.retrieval.merging import own_text
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, tokens
from storage.passages import PassageRecord, PassageStore

# Drafters use these for one another, and often head a clause with its bare number.
CLAUSE_WORDS = r"(?:sub-?)?(?:clause|section|paragraph)|article|art\.|rule|§|ziffer|artikel|cláusula|artículo"
NAMED_WORDS = r"annex|appendix|schedule|exhibit|attachment|chapter|note|item|anlage|anhang|annexe|anexo"
LABEL = r"\d{1,3}[A-Z]?(?:\.\d{1,3})*(?![\d,]\d|\d)|(?:[IVXL]{1,6}|[A-Z])(?:-\d+)?(?!\w)"

_ITEMS = r"(?P<items>(?: ?\([a-zA-Z\d]{1,4}\))*)"
_MENTION = re.compile(
    rf"(?<!\w)(?i:(?:{CLAUSE_WORDS})|(?P<word>{NAMED_WORDS}))s?(?:\s+|(?=\d))(?P<label>{LABEL}){_ITEMS}"
)
_BARE = re.compile(rf"(?<![\w.])(?P<word>)(?P<label>\d{{1,3}}(?:\.\d{{1,3}})*)(?=\([a-z]{{1,4}}\)){_ITEMS}")
# "under 19.2", but not "under 19.2%" or "in 2.5 years"
_DOTTED = re.compile(
    r"(?:(?<=\bunder )|(?<=\bin )|(?<=\bper )|(?<=\bdoes )|(?<=\bsee ))(?P<word>)"
    r"(?P<label>\d{1,2}(?:\.\d{1,2}){1,3})(?P<items>)(?=[?,;:]|\.?$| (?:of|in|say|and|mean|require|cover)\b)"
)
_OF = re.compile(r"\s+(?:of|in|to) (?:the )?((?:[A-Z][\w-]* ?(?:and )?){1,6})")
_LAW = re.compile(r"\b(?:Act|Code|Regulations?|Directive|Statutes?)\b")
_ASKING_WORDS = word_set(
    "say says state states provide provides show read quote give tell explain mean cover contain require "
    "text wording full whole exactly please under contract agreement document lease"
)


@dataclass(frozen=True)
class Reference:
    word: str  # such as "annex"; empty for a clause, by whatever word
    label: str
    items: tuple[str, ...]  # ("b", "ii") for 12.4(b)(ii)
    of: str  # the document that it is said to be in, if any
    written: str


def references_in(text: str, is_question: bool = False) -> list[Reference]:
    """In a document, a mention that opens a line is the part's own heading."""
    found: dict[tuple[str, str, tuple[str, ...]], Reference] = {}
    for match in chain(
        *(each.finditer(text) for each in (_MENTION, _BARE, _DOTTED)[: 3 if is_question else 1])
    ):
        if not is_question and text[match.start() - 1 : match.start()] in ("", "\n"):
            continue
        of = owner[1].strip() if (owner := _OF.match(text, match.end())) else ""
        if not _LAW.search(of):
            key = (match["word"] or "").lower(), match["label"], tuple(re.findall(r"\w+", match["items"]))
            found.setdefault(key, Reference(*key, of, " ".join(match[0].split())))
    return list(found.values())


def asks_only_for_parts(question: str) -> bool:
    """As against a question about something in them: "According to Item 7, what was spent?"."""
    for reference in references_in(question, is_question=True):
        question = (
            " ".join(question.split()).replace(reference.written, " ").replace(reference.of or "  ", " ")
        )
    return set(tokens(question)) <= _ASKING_WORDS | FUNCTION_WORDS


Span = tuple[int, int]

_TERM = r"[A-Z][\w’'&/-]*(?: (?:(?:of|and|for|in|to) )?[A-Z][\w’'&/-]*){0,5}"
_MEANS = (
    r",? (?:\([^)\n]{0,80}\) )?(?:shall |will )?(?:means?|ha(?:s|ve) the meaning|is defined|refers? to)\b"
)
_DEFINITION = re.compile(
    rf"[\"“‘']([^\"“”‘\n]{{2,60}}?)[\"”’']{_MEANS}|^[ \t]*({_TERM}){_MEANS}", re.MULTILINE
)
_DEFINITION_CUES = (" mean", " is defined", " refer to", " refers to")  # each match holds one
_NAMED_IN_PASSING = re.compile(rf"[\"“]({_TERM}),?[\"”]")
_PASSING_CUES = ('"', "“")
_LIST_GOES_ON = re.compile(r"\n[ \t]*(?:\(?\w{1,4}\)|[-•])[^\n\"“]*(?=\n|\Z)")

LONGEST_TITLE = 80  # characters
MOST_ALIKE = 30  # parts with one number that are looked at; lists that count from 1 can be countless
SHORT_CLAUSE = 1500  # characters; up to this, an item comes with the whole of its clause

_OPENING = re.compile(
    rf"^[ \t]*(?i:{CLAUSE_WORDS}|(?P<word>{NAMED_WORDS}))(?:\s+|(?=\d))(?P<label>{LABEL})(?![ \t]+[a-z]|,)"
    r"|^[ \t]*(?P<number>\d{1,3}(?:\.\d{1,3})*)(?=[.)]\s|\.?\s*[(\"“A-ZÄÖÜ])"
    r"|(?<=[.:;] )(?P<inline>\d{1,3}(?:\.\d{1,3})+)(?=\.? [\"“A-Z(])",  # a PDF may run clauses together
    re.MULTILINE,
)
_ITEM = re.compile(r"(?:^[\d. \t]*\(?|(?<=[.:;,] )\(|(?<= and )\(|(?<= or )\()(\w{1,4})\)", re.MULTILINE)
_WITH_PAGE_NUMBER = re.compile(r"[^\n]{1,150}(?:\.{3}|…|\|) ?\d{1,3}\n")


class Vocabulary(NamedTuple):
    defined: frozenset[str] = frozenset()
    own: frozenset[str] = frozenset()  # also those given in passing, as in: Northwind Ltd (the "Supplier")


class _Opening(NamedTuple):
    start: int
    word: str
    label: str


def whole_text(passages: Iterable[tuple[int, int, str]]) -> str:
    """A document's text, from the start, end and text of its passages. Line breaks fill the gaps."""
    pieces, reached = [], 0
    for start, end, text in passages:
        # Counted from the end, since a table's header may be repeated in front.
        pieces += ["\n" * (start - reached), text[len(text) - (end - start) :][max(0, reached - start) :]]
        reached = end
    pieces.append("\n")
    return "".join(pieces)


class Provisions:
    def __init__(self, passages: Sequence[PassageRecord]) -> None:
        self._passages = passages
        self._text = whole_text((passage.start, passage.end, passage.text) for passage in passages)

    def clause(self, reference: Reference) -> Span | None:
        """With its sub-items and whatever follows them. Of several, the longest in the body."""
        wanted = reference.word, reference.label
        places = [place for place, (_, *name) in enumerate(self._openings) if tuple(name) == wanted]
        found = [
            (
                not self._is_in_contents(place),
                self._end(place) - self._openings[place].start,
                self._openings[place].start,
            )
            for place in places[:MOST_ALIKE]
        ]
        if not found:
            return None
        in_body, length, start = max(found)
        if not in_body and length > SHORT_CLAUSE:
            return None  # the last entry of a table of contents, followed by the whole text
        span = start, start + length
        for item in reference.items:
            if (inner := self._item(span, item)) is None:
                return None
            if span[1] - span[0] > SHORT_CLAUSE:
                span = inner
        return span

    def whole(self) -> Span:
        return 0, len(self._text)

    @cached_property
    def definitions(self) -> dict[str, Span]:
        return definitions_in(self._text)

    def cut(self, span: Span, longest: int) -> list[PassageRecord]:
        """The passages that hold the span, each cut down to it. Past `longest` characters, no more follow."""
        pieces = []
        for passage in self._passages:
            start, end = max(span[0], passage.start), min(span[1], passage.end)
            text = self._text[start:end]
            if text.strip() and start < span[0] + longest:
                start += len(text) - len(text.lstrip())
                end = start + len(text.strip())
                header = passage.text.removesuffix(own_text(passage)) if start == passage.start else ""
                piece = passage._replace(start=start, end=end, text=header + text.strip())
                pieces.append(piece._replace(section=_section_of(piece, passage)))
        return pieces

    @cached_property
    def _openings(self) -> list[_Opening]:
        return [
            _Opening(m.start(), (m["word"] or "").lower(), m["label"] or m["number"] or m["inline"])
            for m in _OPENING.finditer(self._text)
        ]

    def _is_in_contents(self, place: int) -> bool:
        """Its line ends in a page number, or it is one of a list of annexes or chapters."""
        start, word, _ = self._openings[place]
        before = self._openings[place - 1]
        is_listed = (
            word and place and before.word == word and self._text.count("\n", before.start, start) == 1
        )
        return bool(is_listed or _WITH_PAGE_NUMBER.match(self._text, start))

    def _end(self, place: int) -> int:
        first = self._openings[place]
        ends = (later.start for later in self._openings[place + 1 :] if _ends(first, later))
        return next(ends, len(self._text))

    def _item(self, span: Span, item: str) -> Span | None:
        marks = list(_ITEM.finditer(self._text, *span))
        start = next((mark.start() for mark in marks if mark[1].lower() == item.lower()), None)
        if start is None:
            return None
        ends = (mark.start() for mark in marks if mark.start() > start and mark[1] in _successors(item))
        return start, next(ends, span[1])


def _section_of(piece: PassageRecord, whole: PassageRecord) -> str:
    """A passage of several short clauses is filed under one of them, which may not be this one."""
    *above, own = whole.section.split(SECTION_SEPARATOR)
    title, *rest = lines = piece.text.split("\n")
    has_title = rest and len(title) <= LONGEST_TITLE and title[-1].isalnum() and _OPENING.match(title)
    is_anothers = own not in lines and own in whole.text.split("\n")
    return SECTION_SEPARATOR.join([*above, title]) if has_title and is_anothers else whole.section


def _ends(first: _Opening, later: _Opening) -> bool:
    if (later.word, later.label) == (first.word, first.label) or later.label.startswith(f"{first.label}."):
        return False
    if first.word or later.word:
        return bool(later.word) and (later.word not in ("note", "item") or later.word == first.word)
    own, other = _numbers(first.label), _numbers(later.label)
    if not own:  # Article IV holds sections 4.1, 4.2 and so on
        return not other
    # A list that counts from 1, an address or a date does not end it, but the body ends a table of contents.
    return not other or len(other) > 1 or own[0] < other[0] <= own[0] + 3


def _numbers(label: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", label)] if label[0].isdigit() else []


def _successors(item: str) -> set[str]:
    if item.isdigit():
        return {str(int(item) + 1)}
    romans = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]
    following = dict(pairwise(romans)).get(item, "")
    return {following, chr(ord(item[0]) + 1) * len(item)}


class Vocabularies:
    """Remembers which terms each content defines, since one search asks it of many."""

    def __init__(self, passages: PassageStore) -> None:
        self._passages = passages
        self._known: dict[int, Vocabulary] = {}
        self._forgetting = threading.Lock()

    def of(self, content_id: int) -> Vocabulary:
        known = self._known  # if the content changes meanwhile, the result goes into the discarded one
        if content_id not in known:
            known[content_id] = vocabulary_of(whole_text(self._passages.texts(content_id)))
        return known[content_id]

    def forget(self, content_ids: Collection[int] | None) -> None:
        """None is all of them."""
        with self._forgetting:
            kept = {} if content_ids is None else self._known.copy()
            for content_id in content_ids or ():
                kept.pop(content_id, None)
            self._known = kept


def vocabulary_of(text: str) -> Vocabulary:
    defined = frozenset(match[1] or match[2] for match in _matches(_DEFINITION, _DEFINITION_CUES, text))
    in_passing = {match[1] for match in _matches(_NAMED_IN_PASSING, _PASSING_CUES, text)}
    return Vocabulary(defined, defined | in_passing)


def definitions_in(text: str) -> dict[str, Span]:
    """The first of each term, with the list that follows it. The text ends with a line break."""
    matches = list(_matches(_DEFINITION, _DEFINITION_CUES, text))
    found: dict[str, Span] = {}
    for match, limit in zip(matches, [*(later.start() for later in matches[1:]), None], strict=False):
        end = text.index("\n", match.end())
        while item := _LIST_GOES_ON.match(text, end):
            end = item.end()
        found.setdefault(match[1] or match[2], (match.start(), min(end, limit or end)))
    return found


def _matches(pattern: re.Pattern[str], cues: tuple[str, ...], text: str) -> Iterator[re.Match[str]]:
    """For a pattern that stays within a line. It reads only lines with a cue, which are far quicker found."""
    lines = set()
    for cue in cues:
        end = 0
        while (place := text.find(cue, end)) >= 0:
            end = text.find("\n", place) + 1 or len(text)
            lines.add((text.rfind("\n", 0, place) + 1, end))
    for start, end in sorted(lines):
        yield from pattern.finditer(text, start, end)
