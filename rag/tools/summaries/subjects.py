"""Works out which documents, sections or pages some words mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.library.documents import Library, with_members
from rag.reading.blocks import Reading, placed
from rag.reading.tables.values import MONTHS
from rag.retrieval.moments import TIMES, named_times
from rag.retrieval.naming import NO_NAMES, find_named
from rag.retrieval.provisions import Provisions, Span, references_in
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS
from rag.tools.focus import media
from rag.tools.focus.contracts import possible_contracts
from rag.tools.focus.entries import Entries, Ids
from rag.tools.focus.profiles import KIND_OF, TOLD_BY_FORMAT, kind_noun, words_of
from rag.tools.summaries.headings import NUMBER, NUMBERS, Heading, find_heading, headings_of, number
from rag.types import Message, Passage, Turn, User
from storage.documents import DocumentRecord
from storage.passages import PassageRecord
from storage.records import looked_up, once, with_ids

MOST_OPENED = 30  # documents, to look for a section in
UNOPENED = (
    "Left out {:,} documents of unknown kind, unopened: their titles do not say that they are contracts. "
    "Tick fewer to have them looked at."
)

_QUOTES = "\"“”'‘’«»„《》` "
# Words around a noun for a document that do not say which one it is.
_SEVERAL = word_set(
    "all both each every these those them they alle allen aller beiden jedem todos cada tous chaque"
)
_IDLE = (
    FUNCTION_WORDS
    | _SEVERAL
    | {*NUMBERS}
    | word_set(
        "whole entire full complete attached uploaded selected ticked annual research latest just called "
        "named das dem den der des die diese diesem diesen dieser dieses meine ganze ganzen gesamte gesamten "
        "el la los las este esta estos mis le les ce cet ces mes"
    )
)
# Beside those that tell a kind of document.
_ONE = word_set(
    "text book novel transcript recording video upload attachment thing dokument dokuments datei texte "
    "textes documento archivo texto fichier"
)
_MANY = word_set(
    "texts books transcripts recordings videos uploads attachments notes collection library everything "
    "dokumente dokumenten dateien vertrage vertragen berichte documentos archivos contratos informes "
    "fichiers alles todo tout"
)
_CHINESE = re.compile(r"(?:(所有|这些|全部|两份)|[这這该本][个份篇]?)?(?:文档|文件|文章|报告|合同|论文)")
_PRONOUN = re.compile(r"|it|this|that|this one|es|das|eso|esto|ça|ceci", re.IGNORECASE)
_WITHIN = re.compile(r",? (?:of|in|from|von|aus|im|des|del?|du|dans) |的", re.IGNORECASE)
_QUOTED_PART = re.compile(r"[“\"](.+)[”\"] (?:of|in|from) (.+)", re.DOTALL)
_TO = r"(?: ?[-–—到至] ?| (?:to|through|bis|al?|à) )(?:pages? )?"
_RANGE = re.compile(rf"(\d{{1,5}})(?:{_TO}(\d{{1,5}}))?", re.IGNORECASE)
_PAGES = re.compile(
    r"(?:(?:the|pdf|die|las?|les) )?(?:pages?|pp?\.?|slides?|seiten?|páginas?|第) ?"
    rf"{_RANGE.pattern}(?:(?:,? and |, ?| und | y | et ){_RANGE.pattern})* ?[页頁]?",
    re.IGNORECASE,
)
_END_PAGES = re.compile(rf"(?:the )?(first|last)(?: ({NUMBER}))? (?:page|slide)s?", re.IGNORECASE)


@dataclass(frozen=True)
class Portion:
    """A document, or some of it."""

    record: DocumentRecord
    title: str = ""  # of the section or clause that `span` holds
    span: Span | None = None
    pages: frozenset[int] | None = None  # as asked for, so there may be no such pages


class Unclear(Exception):
    """The words mean one document, and there are several."""

    def __init__(self, has_kind: bool, options: Sequence[DocumentRecord]) -> None:
        self.options = options
        self.has_kind = has_kind  # "the contract", and not "the file"


class Subjects:
    """For one question."""

    def __init__(
        self,
        library: Library,
        user: User,
        scope: Sequence[DocumentRecord],
        history: Sequence[Turn] = (),
        named_as: Sequence[str] = (),
    ) -> None:
        """`named_as` are words that are known to describe the documents in scope."""
        self._named_as = set(words_of(" ".join(named_as)))
        self._library = library
        self._user = user
        self._scope = scope
        self._history = history
        self._opened: tuple[str, Reading] | None = None
        self._headings: dict[str, list[Heading]] = {}
        self.notices: list[str] = []  # on what was found, which an answer about it must give

    def find(self, words: str) -> list[Portion] | None:
        """None if they mean a topic. Raises `Unclear`."""
        if _PRONOUN.fullmatch(words):
            return [Portion(each) for each in self._discussed() or self._scope]
        if quoted := _QUOTED_PART.fullmatch(words):
            return self._within(quoted[1], quoted[2]) or None
        if (documents := self.documents(words)) is not None:
            return [Portion(each) for each in documents]
        for gap in reversed(list(_WITHIN.finditer(words))):
            part, where = words[: gap.start()], words[gap.end() :]
            if gap[0] == "的":
                part, where = where, part
            if portions := self._within(part, where):
                return portions
        # "Acme's risk factors"
        own = " ".join(
            word for word in words.split() if not self._named_as.issuperset(words_of(word) or [""])
        )
        return self._parts(words, self._scope) or (own != words and self._parts(own, self._scope)) or None

    def is_last_answer(self, words: str) -> bool:
        """As in "Summarise that". "It" is rather the document, if only one can be meant."""
        if not (self._history and _PRONOUN.fullmatch(words)):
            return False
        last = self._history[-1]
        if isinstance(last, Message) and last.answer and last.answer.route in ("catalog", "outline"):
            return False
        return words.lower() == "that" or (len(self._scope) > 1 and not (words and self._discussed()))

    def documents(self, words: str) -> list[DocumentRecord] | None:
        """An archive or a mail is meant with what it holds. Raises `Unclear`."""
        if not (meant := self._meant(words)):
            return meant
        return list(with_members(self._scope, frozenset(each.id for each in meant)))

    def reading(self, record: DocumentRecord) -> Reading:
        if not self._opened or self._opened[0] != record.id:
            self._opened = record.id, self._library.reading(self._user, record.id)
        return self._opened[1]

    def headings(self, record: DocumentRecord) -> list[Heading]:
        if record.id not in self._headings:
            self._headings[record.id] = headings_of(self.reading(record))
        return self._headings[record.id]

    def passages(self, portion: Portion) -> list[Passage]:
        """In reading order, and cut down to the section if it is one."""
        passages = self._library.passages(self._user, portion.record.id)
        if portion.pages is not None:
            return [each for each in passages if portion.pages.intersection(each.pages)]
        if portion.span is None:
            return passages
        return [
            passages[cut.position].model_copy(update={"start": cut.start, "end": cut.end, "text": cut.text})
            for cut in _provisions(passages).cut(portion.span, portion.span[1])
        ]

    def _within(self, part: str, where: str) -> list[Portion]:
        try:
            return self._parts(part, self.documents(where) or [])
        except Unclear:  # the part may tell which
            return self._parts(part, self._scope)

    def _meant(self, words: str) -> list[DocumentRecord] | None:
        wanted = words.strip(_QUOTES).casefold()
        alike = [self._scope[place] for place in _places(self._scope).get(wanted.rpartition("/")[2], ())]
        if exact := [each for each in alike if each.name.casefold() == wanted]:
            return exact
        if in_folders := [each for each in alike if each.name.casefold().endswith(f"/{wanted}")]:
            return in_folders
        if _PAGES.fullmatch(words) or _END_PAGES.fullmatch(words) or TIMES.fullmatch(words):
            return None
        if chinese := _CHINESE.fullmatch(words):
            return list(self._scope) if chinese[1] else self._the_one(self._scope, has_kind=False)
        said = words_of(words)
        nouns = [word for word in said if kind_noun(word) or word in _ONE | _MANY]
        if by_medium := self._by_medium(said):
            return by_medium
        own = {word for word in said if word not in nouns and word not in _IDLE}
        if own and (named := self._named(words)):
            return named
        if not (own or nouns or _SEVERAL.intersection(said)):
            return None
        fitting = self._described(own, nouns)
        if not fitting and (own or self._scope):
            return None
        is_plural = any(word in _MANY or kind_noun(word) not in (word, None) for word in nouns)
        if own or is_plural or not nouns or _SEVERAL.intersection(said):
            return fitting
        return self._named(words) or self._the_one(fitting, has_kind=bool(_kinds(nouns)))

    def _by_medium(self, said: Sequence[str]) -> list[DocumentRecord]:
        """What "the video", "the budget meeting" or "my notes" means."""
        nouns = [word for word in said if media.is_heard(word) or word == media.NOTES]
        if not nouns or any(kind_noun(word) for word in said[said.index(nouns[-1]) + 1 :][:1]):
            return []  # "the lecture slides"
        noun, own = nouns[-1], set(said) - {*nouns} - _IDLE - self._named_as
        entries = Entries(self._scope).entries
        profiles = {key: each.profile for key, each in entries.items() if own <= each.profile.labels}
        ids = media.called(noun, profiles)
        if not ids and noun != media.NOTES and (ids := media.recordings(profiles)):
            ids = frozenset(key for key, each in profiles.items() if noun in each.labels) or ids
        for word in nouns[:-1]:  # "my lecture notes"
            ids = frozenset(key for key in ids if word in profiles[key].labels) or ids
        fitting = with_ids(self._scope, ids)
        is_plural = noun not in media.MEDIA | media.OCCASIONS or _SEVERAL.intersection(said)
        return fitting if is_plural else self._the_one(fitting, has_kind=True)

    def _described(self, own: set[str], nouns: Sequence[str]) -> list[DocumentRecord]:
        """Those that are not plainly of another kind, if every word is one that they go by."""
        known, own, kinds = Entries(self._scope), own - self._named_as, _kinds(nouns)
        if own and not nouns:
            return []
        ids = known.having("kinds", list(kinds))
        unknown = known.having("kinds", [""])
        if nouns and kind_noun(nouns[-1]) == "lecture":  # a text that is called so counts as slides do
            ids |= known.having("labels", ["lecture"])
        if len(self._scope) == 1 or not kinds:
            ids, unknown = known.all, frozenset()
        elif ids and not kinds.isdisjoint(TOLD_BY_FORMAT):
            unknown = frozenset()
        by_text, unknown = kinds == {"contract"} and bool(ids), unknown - ids
        for word in own:
            fitting = known.having("labels", [word]) | _dated(known, word)
            ids, unknown = ids & fitting, unknown & fitting
        if by_text:
            possible = possible_contracts(self._library, self._user, with_ids(self._scope, unknown))
            self.notices = [UNOPENED.format(possible.unopened)] if possible.unopened else []
            unknown = frozenset(possible.ids)
        return with_ids(self._scope, ids | unknown)

    def _the_one(self, fitting: Sequence[DocumentRecord], has_kind: bool) -> list[DocumentRecord]:
        if len(fitting) < 2:
            return list(fitting)
        if not (discussed := [each for each in self._discussed() if each in fitting]):
            raise Unclear(has_kind, fitting)
        return discussed

    def _discussed(self) -> list[DocumentRecord]:
        """The document that the last answer cited, if it cited only one."""
        last = self._history[-1] if self._history else None
        cited = {source.document_id for source in last.sources} if isinstance(last, Message) else set()
        return with_ids(self._scope, cited) if len(cited) == 1 else []

    def _named(self, words: str) -> list[DocumentRecord]:
        """Every word must belong to the name, or else "the Acme warranty" would be all of Acme's contract."""
        lookup = _names(self._scope)
        names = lookup.items
        places: set[int] = set()
        for piece in re.split(r",? (?:and|vs\.?|versus|with) |, ", words):
            stem = piece.strip(_QUOTES).casefold()
            exact = {
                x
                for x in _places(self._scope).get(stem.rpartition("/")[2], ())
                if stem in (names[x].casefold(), _stem(names[x]))
            }
            if not exact:
                named = find_named(piece, lookup)
                # A short number tells "chapter-3" from "chapter-4", though `find_named` passes over it.
                rest = re.findall(r"[^\W_]+", named.rest.lower() if named else "")
                own = {word for word in rest if word not in _IDLE | _ONE and not kind_noun(word)}
                exact = {
                    place
                    for place in (named.contents if named else ())
                    if own <= set(re.findall(r"[^\W_]+", names[place].lower()))
                }
            if not exact:
                return []
            places |= exact
        return [self._scope[place] for place in sorted(places)]

    def _parts(self, words: str, documents: Sequence[DocumentRecord]) -> list[Portion]:
        if _PAGES.fullmatch(words) or _END_PAGES.fullmatch(words):
            paged = [each for each in documents if each.pages] or documents
            return [Portion(each, pages=_pages(words, each.pages)) for each in paged]
        if TIMES.fullmatch(words) and (timed := [each for each in documents if each.seconds]):
            return [self._stretch(words, each) for each in timed]
        if len(documents) > MOST_OPENED:
            return []
        return [found for each in documents if each.passages and (found := self._section(words, each))]

    def _stretch(self, words: str, record: DocumentRecord) -> Portion:
        (stretch,) = named_times(words, record.seconds or 0)
        held = [
            (at, at + len(x.text))
            for at, x in placed(self.reading(record).blocks)
            if stretch.holds(x.seconds)
        ]
        return Portion(record, stretch.name, (held[0][0], held[-1][1]) if held else (0, 0))

    def _section(self, words: str, record: DocumentRecord) -> Portion | None:
        if heading := find_heading(words, self.headings(record)):
            return Portion(record, heading.title, (heading.start, heading.end))
        for reference in references_in(words, is_question=True):
            if reference.written == words:
                span = _provisions(self.passages(Portion(record))).clause(reference)
                return Portion(record, words, span) if span else None
        return None


_names = looked_up(lambda scope: dict(enumerate(record.name for record in scope)), NO_NAMES)


@once
def _places(scope: Sequence[DocumentRecord]) -> dict[str, list[int]]:
    """Where the documents are in the scope, by the last part of their names, with and without its ending."""
    places: dict[str, list[int]] = {}
    for place, record in enumerate(scope):
        for name in {each.rpartition("/")[2] for each in (record.name.casefold(), _stem(record.name))}:
            places.setdefault(name, []).append(place)
    return places


def _kinds(nouns: Sequence[str]) -> set[str]:
    return {KIND_OF[noun] for noun in map(kind_noun, nouns) if noun} - {""}


def _dated(known: Entries, word: str) -> Ids:
    """For "the mail of 6 March" and "the 2022 report"."""
    dates = [each for each in known.values("date") if word in _date_words(each)]
    periods = [x for x in known.values("period") if word in (*re.findall(r"\d+", x), *words_of(x))]
    return known.having("date", dates) | known.having("period", periods)


def _date_words(date: str) -> set[str]:
    numbers = [int(each) for each in re.findall(r"\d+", date)]
    return {*map(str, numbers), *(name for name, month in MONTHS.items() if [month] == numbers[1:2])}


def _stem(name: str) -> str:
    file = name.rpartition("/")[2]
    return (file.rpartition(".")[0] or file).casefold()


def _pages(words: str, total: int) -> frozenset[int]:
    if end := _END_PAGES.fullmatch(words):
        pages, size = range(1, total + 1), number(end[2] or "1")
        return frozenset(pages[:size] if end[1].lower() == "first" else pages[::-1][:size])
    ranges = [sorted((int(first), int(last or first))) for first, last in _RANGE.findall(words)]
    return frozenset(page for first, last in ranges for page in range(first, last + 1))


def _provisions(passages: Sequence[Passage]) -> Provisions:
    return Provisions(
        [
            PassageRecord(place, 0, place, each.start, each.end, each.pages, each.section, "", each.text)
            for place, each in enumerate(passages)
        ]
    )
