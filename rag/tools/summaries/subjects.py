"""Works out which documents, sections or pages some words mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.library.documents import Library, holders
from rag.reading.blocks import Reading
from rag.retrieval.naming import KIND, find_named
from rag.retrieval.provisions import Provisions, Span, references_in
from rag.text.words import FUNCTION_WORDS
from rag.tools.summaries.headings import NUMBER, Heading, find_heading, headings_of, number
from rag.types import Message, Passage, Turn, User
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

MOST_OPENED = 30  # documents, to look for a section in

_QUOTES = "\"“”'‘’«»„《》` "
_FILLER = r"(?:whole|entire|full|complete|attached|uploaded|selected|ticked|annual|ganzen?|gesamten?)"
_ONE = re.compile(
    rf"(?:(?:the|my|our|this|that) )?(?:{_FILLER} )*(?:{KIND}|policy|study|slides)"
    rf"|this(?: \w+){{1,2}} {KIND}"
    rf"|(?:(?:d(?:as|e[mnrs]|ie)|diese[mnrs]?) )?(?:{_FILLER} )?(?:dokuments?|datei|texte?s?|vertrag|bericht)"
    r"|(?:(?:el|la|est[ea]) )?(?:documento|archivo|texto|contrato|informe)"
    r"|(?:(?:le|ce) )?(?:document|fichier|texte|contrat|rapport)"
    r"|(?:[这這该本][个份篇]?)?(?:文档|文件|文章|报告|合同)",
    re.IGNORECASE,
)
_ALL = re.compile(
    rf"(?:(?:all|both|each)(?: of)? )?(?:(?:the|these|those|my|our) )?(?:{_FILLER} )*{KIND}s"
    rf"|(?:each|every) {KIND}|(?:the|this|my|our) (?:{_FILLER} )?(?:collection|library)"
    r"|everything|all|(?:all (?:of )?)?(?:this|these)|the whole thing|alles|das|todo|esto|tout|ceci"
    r"|(?:(?:alle|die|diese|meine) )+(?:dokumente|dateien)"
    r"|(?:(?:todos|los|estos|mis) )+(?:documentos|archivos)"
    r"|(?:(?:tous|les|ces|mes) )+(?:documents|fichiers)|(?:所有|这些|全部)(?:文档|文件)",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"|it|this|that|them|they|es|eso|ça", re.IGNORECASE)
_NAMELESS = re.compile(rf"{KIND}s?|{_FILLER}|all|called|named|d(?:as|e[nr]|ie)|el|l[ae]", re.IGNORECASE)
_WITHIN = re.compile(r",? (?:of|in|from|von|aus|im|des|del?|du|dans) |的", re.IGNORECASE)
_QUOTED_PART = re.compile(r"[“\"](.+)[”\"] (?:of|in|from) (.+)", re.DOTALL)
_TO = r"(?: ?[-–—到至] ?| (?:to|through|bis|al?|à) )(?:pages? )?"
_RANGE = re.compile(rf"(\d{{1,5}})(?:{_TO}(\d{{1,5}}))?", re.IGNORECASE)
_PAGES = re.compile(
    r"(?:(?:the|die|las?|les) )?(?:pages?|pp?\.?|slides?|seiten?|páginas?|第) ?"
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


class Subjects:
    """For one question."""

    def __init__(
        self, library: Library, user: User, scope: Sequence[DocumentRecord], history: Sequence[Turn] = ()
    ) -> None:
        self._library = library
        self._user = user
        self._scope = scope
        self._history = history
        self._opened: tuple[str, Reading] | None = None
        self._headings: dict[str, list[Heading]] = {}

    def find(self, words: str) -> list[Portion] | None:
        """None if they mean a topic, or the conversation. Raises `Unclear`."""
        if _PRONOUN.fullmatch(words):
            return None if self._means_last_answer(words) else [Portion(each) for each in self._scope]
        if quoted := _QUOTED_PART.fullmatch(words):
            return self._within(quoted[1], quoted[2]) or None
        if (documents := self._documents(words)) is not None:
            return [Portion(each) for each in documents]
        for gap in reversed(list(_WITHIN.finditer(words))):
            part, where = words[: gap.start()], words[gap.end() :]
            if gap[0] == "的":
                part, where = where, part
            if portions := self._within(part, where):
                return portions
        return self._parts(words, self._scope) or None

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
            return self._parts(part, self._documents(where) or [])
        except Unclear:  # the part may tell which
            return self._parts(part, self._scope)

    def _means_last_answer(self, pronoun: str) -> bool:
        if not self._history or (pronoun.lower() in ("", "this") and len(self._scope) == 1):
            return False
        last = self._history[-1]
        return not (isinstance(last, Message) and last.answer and last.answer.route in ("catalog", "outline"))

    def _documents(self, words: str) -> list[DocumentRecord] | None:
        """An archive or a mail is meant with what it holds."""
        if not (meant := self._meant(words)):
            return meant
        ids, within = {each.id for each in meant}, holders(self._scope)
        return [each for each in self._scope if not ids.isdisjoint((each.id, *within.get(each.id, ())))]

    def _meant(self, words: str) -> list[DocumentRecord] | None:
        wanted = words.strip(_QUOTES).casefold()
        if exact := [each for each in self._scope if each.name.casefold() == wanted]:
            return exact
        if in_folders := [each for each in self._scope if each.name.casefold().endswith(f"/{wanted}")]:
            return in_folders
        if _ALL.fullmatch(words) or (len(self._scope) < 2 and _ONE.fullmatch(words)):
            return list(self._scope)
        if _PAGES.fullmatch(words):
            return None
        if named := self._named(words):
            return named
        if not _ONE.fullmatch(words):
            return None
        last = self._history[-1] if self._history else None
        cited = {source.document_id for source in last.sources} if isinstance(last, Message) else set()
        if len(discussed := [each for each in self._scope if each.id in cited]) != 1:
            raise Unclear
        return discussed

    def _named(self, words: str) -> list[DocumentRecord]:
        """Every word must belong to the name, or else "the Acme warranty" would be all of Acme's contract."""
        names = dict(enumerate(record.name for record in self._scope))
        places: set[int] = set()
        for piece in re.split(r",? and |, ", words):
            stem = piece.strip(_QUOTES).casefold()
            exact = {place for place, name in names.items() if stem in (name.casefold(), _stem(name))}
            if not exact:
                named = find_named(piece, names)
                # A short number tells "chapter-3" from "chapter-4", though `find_named` passes over it.
                rest = re.findall(r"[^\W_]+", named.rest.lower() if named else "")
                own = {word for word in rest if word not in FUNCTION_WORDS and not _NAMELESS.fullmatch(word)}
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
        if len(documents) > MOST_OPENED:
            return []
        return [found for each in documents if each.passages and (found := self._section(words, each))]

    def _section(self, words: str, record: DocumentRecord) -> Portion | None:
        if heading := find_heading(words, self.headings(record)):
            return Portion(record, heading.title, (heading.start, heading.end))
        for reference in references_in(words, is_question=True):
            if reference.written == words:
                span = _provisions(self.passages(Portion(record))).clause(reference)
                return Portion(record, words, span) if span else None
        return None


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
