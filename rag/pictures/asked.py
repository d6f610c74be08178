"""Which pictures a question means: by number, by page, by what they show, or as the last ones shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from rag.errors import ReadError
from rag.pictures.gallery import SLIDES, Gallery
from rag.pictures.labels import Label, labels_in, opening, without_labels
from rag.pictures.looking import sees
from rag.pictures.types import FORMS, WHOLE, Entry
from rag.retrieval.follow_ups import points_back
from rag.retrieval.naming import named_pages
from rag.retrieval.search import MAX_SIZE
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.quotes.units.named import ASKING
from rag.tools.search import find
from rag.tools.tables.cache import is_sheet, sheets_in
from rag.types import Message, Source, Turn
from storage.records import by_id, selection

MOST_SHOWN = 6
MOST_DOCUMENTS = 8  # that are offered to choose from
MOST_OPENED = 200  # documents
MOST_SEARCHED = 8  # pages, for a picture that is described
MOST_CHARTS = 30  # slides, for a chart that is called by its form
LONGEST_DESCRIPTION = 1200  # characters
FITS, AS_GOOD, BY_CAPTION = 0.0, 1.0, 4.0  # of the cross-encoder; a caption tells more than a label
MOST_TERMS = 0.7  # the share of a description's words that will do in its place

_NOUNS = (
    "chart|graph|diagram|plot|picture|photo|photograph|image|illustration|map|infographic|screenshot|flowchart|"
    "histogram|drawing|figure|abbildung|bild|foto|grafik|diagramm|schaubild|graphique|gráfico|imagen"
)
_NOUN = re.compile(rf"\b({_NOUNS})s?\b", re.IGNORECASE)
_POINTED_AT = re.compile(
    rf"\b(?:the|this|that|these|which|die|das|der|dem|l[ae]|el) (?:[\w'’-]{{1,30}} ){{0,4}}?(?:{_NOUNS})s?\b",
    re.I,
)
_IN_A_FIGURE = re.compile(r"\bin (?:the|this|that) figure\b|\bfigure (?:shows?|depicts?|showing)\b", re.I)
_NUMBERS = re.compile(r"\bfigures\b|\bfigure for\b", re.I)
_SHOW = re.compile(
    r"\W{0,3}(?:(?:please|now|and|can you|could you|can i|let me|i want to|i['’]d like to) ){0,3}"
    r"(?:show|display|see|view|open|pull up|bring up|zeige?|montre|muestra|muéstrame)\b"
    r"(?!(?: (?:me|us|mir))?,? (?:how|why|wh(?:at|ere|en|ether)|if|wie|warum)\b)",  # that asks for words
    re.IGNORECASE,
)
_PAGE = re.compile(r"\b(?:pages?|slides?|pp?\.|seite|página) ?\d{1,4}\b(?: ?(?:-|–|to) ?\d{1,4})?", re.I)
_FOR_WORDS = re.compile(
    r"\b(?:wh(?:at|ich|y|o)|how|expla|describ|tell|mean|was\b|erkl|beschreib|qu[eé]\b)", re.I
)
_AND_TELL = re.compile(
    r"\b(?:and|und) (?:then )?(?:tell|explain|describe|say|erkl|beschreib)|[.?] \w{2,30} \w{1,30} \w", re.I
)
_BEFORE_A_NAME = {"in", "of", "from", "on", "to", "at", "does", "is", "explain", "describe", "zeigt", "laut"}
_OTHER_SENSE = {"plot", "map", "image", "drawing", "figure"}  # a plot of land, a firm's image
_IDIOM = re.compile(r"\b(?:big(?:ger)?|overall|whole|full|complete|general|financial) picture\b", re.I)
_IDLE = ASKING | set(
    terms(f"{_NOUNS.replace('|', ' ')} view let like thanks mir bitte moi montre muestra muéstrame")
)


ONLY_SOME = "Only the likeliest documents were searched for pictures. Name or tick the one that you mean."

_with_pages_or_text = selection(lambda record: (record.pages or record.passages) and not is_sheet(record))


@dataclass(frozen=True)
class Meant:
    sources: Sequence[Source] = ()  # not numbered yet
    is_bare: bool = False  # it asks nothing in particular about them
    is_to_show: bool = False  # and no description either
    missing: Sequence[str] = ()  # such as "figure 9"
    rivals: Sequence[Source] = ()  # one from each document that has what was asked for
    problems: Sequence[str] = field(default=(), compare=False)  # with files that could not be opened


class Asked:
    def __init__(self, context: ToolContext, question: str, history: Sequence[Turn]) -> None:
        self._context, self._question, self._history = context, question, history
        self._problems: list[str] = []

    @cached_property
    def _galleries(self) -> list[Gallery]:
        return [Gallery(self._context, each) for each in _with_pages_or_text(self._context.scope)]

    def _likeliest(self, galleries: list[Gallery], words: str) -> list[Gallery]:
        """Each is opened, so of many only those that have the words."""
        if len(galleries) <= MOST_OPENED:
            return galleries
        hits = self._context.kit.search.by_word(self._context.scope, words, MAX_SIZE)
        ids = {each.document_id for each in hits}
        self._problems += [ONLY_SOME] * (ONLY_SOME not in self._problems)
        return [each for each in galleries if each.record.id in ids]

    def meant(self, may_lean: bool) -> Meant | None:
        """None if it is no question about pictures. With `may_lean`, "it" may be the picture shown last."""
        question = self._question
        # An exhibit is as often text, which is better quoted than shown.
        others = {"table"} if _SHOW.match(question) or sees(self._context.model) else {"table", "exhibit"}
        if labels := [each for each in labels_in(question) if each.kind not in others][:MOST_SHOWN]:
            return self._numbered(labels)
        nouns = {each.lower() for each in _NOUN.findall(question)}
        # "The figure for 2024" is a number.
        is_sure = bool(nouns - {"figure"} or _IN_A_FIGURE.search(question))
        is_to_show = bool(_SHOW.match(question))
        if nouns and named_pages(question) and (is_sure or not self._rest(self._galleries)):
            return self._on_pages(is_sure)
        is_named = (is_sure and bool(_POINTED_AT.search(question))) or (is_to_show and bool(nouns))
        last = self._last_shown()
        if last and may_lean and not is_to_show and points_back(question) and not named_pages(question):
            return self._found(last)
        if not is_named:
            return None
        rest = self._rest(self._galleries)
        if rest and not is_sure and _NUMBERS.search(question):  # "Show me the sales figures for 2024"
            return None
        if rest and (found := self._described(is_to_show, is_sure)):
            return found
        may_be_words = nouns <= _OTHER_SENSE or bool(_IDIOM.search(question))
        is_any = not (may_be_words or is_to_show) if rest else is_to_show or nouns != {"plot"}
        if is_any and (only := last or self._only_ones()):
            return self._found(only)
        is_absent = is_sure and is_to_show and rest and not (may_be_words or self._may_be_text())
        return Meant(missing=["such picture"], problems=self._problems) if is_absent else None

    def _numbered(self, labels: Sequence[Label]) -> Meant | None:
        sources, missing, pages = list[Source](), [], sorted(named_pages(self._question))
        for label in labels:
            held: dict[Gallery, list[Entry]] = {}
            is_text_only = False
            for gallery in self._likeliest(self._galleries, label.written):
                if len(held) == MOST_DOCUMENTS:
                    break
                try:
                    entries = gallery.numbered(label, pages)
                except ReadError as error:
                    entries = self._failed(gallery, error)
                is_text_only |= entries is None
                held |= {gallery: entries} if entries else {}
            if rivals := self._rivals(held):
                return Meant(rivals=rivals)
            sources += [gallery.source(entry) for gallery, entries in held.items() for entry in entries]
            if is_text_only and held:
                self._problems.append(f"A file whose pictures cannot be shown may have {label.written} too.")
            if not held and (is_text_only or not self._must_be_a_picture(label)):
                return None
            missing += [] if held else [label.written]
        return self._found(sources, missing)

    def _must_be_a_picture(self, label: Label) -> bool:
        """An exhibit may be an annex, "the figure 12" a number, and a text may tell of another's figure."""
        before = self._question.partition(label.written)[0].lower().split()[-1:]
        if label.kind == "exhibit" or before in (["the"], ["a"]):
            return False
        if not self._rest(self._galleries):
            return True
        if label.kind != "figure" or not _BEFORE_A_NAME.issuperset(before):  # "the sales figures 3 years ago"
            return False
        hits = self._context.kit.search.by_word(self._context.scope, label.written, 30)
        return not any(x[:2] == label[:2] for hit in hits for x in labels_in(hit.text))

    def _on_pages(self, is_sure: bool) -> Meant | None:
        word = "slide" if "slide" in self._question.lower() else "page"
        paged = [each for each in self._galleries if each.record.pages]
        galleries = [each for each in paged if each.page_word == word] or paged
        held: dict[Gallery, list[Entry]] = {}
        pages = sorted(named_pages(self._question))
        for gallery in self._likeliest(galleries, self._question):
            own = [gallery.record.pages if page < 0 else page for page in pages]
            if len(held) < MOST_DOCUMENTS and (
                entries := [x for page in own for x in self._on(gallery, page)]
            ):
                held[gallery] = entries
        if rivals := self._rivals(held):
            return Meant(rivals=rivals) if is_sure else None
        if held or not is_sure:
            sources = [gallery.source(entry) for gallery, entries in held.items() for entry in entries]
            return self._found(sources) if held else None
        is_drawn = len(galleries) == 1 and not galleries[0].record.name.lower().endswith(SLIDES)
        if not self._rest(galleries):
            place = f"{word} {', '.join(map(str, pages))}" if pages[0] > 0 else f"the last {word}"
            return Meant(missing=[f"picture on {place}"], problems=self._problems)
        if is_drawn and 1 <= pages[0] <= galleries[0].record.pages:  # what it calls a chart may be a table
            return self._found([galleries[0].source(Entry(pages[0], WHOLE, "", ""))])
        return None

    def _described(self, is_to_show: bool, is_sure: bool) -> Meant | None:
        paged = {each.record.id: each for each in self._galleries if each.record.pages}
        if not paged:
            return None
        wanted = self._rest(self._galleries)
        said = (word for word in self._question.split() if not set(terms(word)) <= _IDLE)
        query = " ".join(said) if is_to_show else self._question
        found = find(self._context, query, MOST_SEARCHED)

        def share(text: str) -> float:
            return len(wanted.intersection(terms(text))) / len(wanted)

        hits = [
            (paged[x.document_id], page) for x in found.passages if x.document_id in paged for page in x.pages
        ]
        likely = dict.fromkeys(gallery for gallery, _ in hits)
        captioned = [(x, page) for x in likely for page, text in x.captions() if share(text) >= MOST_TERMS]
        if wanted <= set(terms(" ".join(FORMS))):  # "the pie chart", which no text says
            slides = islice(((x, page) for x in paged.values() for page in x.charted()), MOST_CHARTS)
            captioned += [(x, page) for x, page in slides if any(share(y.words) for y in self._on(x, page))]
        options = [
            (gallery, entry, _description(gallery, entry))
            for gallery, page in list(dict.fromkeys([*captioned[:MOST_SHOWN], *hits]))[:MOST_SEARCHED]
            for entry in self._on(gallery, page)
            if is_sure or opening(entry.caption)
        ]
        options = [each for each in options if share(each[2])]
        texts = [text for *_, text in options]
        scores = (
            found.scorer(query, texts) if found.scorer and texts else [10 * (share(x) - 1) for x in texts]
        )
        fitting = [
            (score + BY_CAPTION * share(entry.caption), gallery, entry)
            for (gallery, entry, text), score in zip(options, scores, strict=True)
            if share(text) >= MOST_TERMS or score > FITS
        ]
        fitting.sort(key=lambda each: -each[0])
        best = [gallery.source(x) for score, gallery, x in fitting[:3] if score > fitting[0][0] - AS_GOOD]
        is_bare = is_to_show and not _AND_TELL.search(self._question)
        return Meant(best, is_bare, is_bare, problems=self._problems) if best else None

    def _may_be_text(self) -> bool:
        """A chart may be wanted of a sheet's rows, and a "chart of accounts" is a list."""
        found = re.search(
            rf"\b(?:{_NOUNS}) \w{{1,30}} \w{{1,30}}|\b\w{{1,30}} (?:{_NOUNS})\b(?! of)", self._question, re.I
        )
        if sheets_in(self._context.scope) or not found:
            return True
        hits = self._context.kit.search.by_word(self._context.scope, found[0], 10)
        return any(found[0].casefold() in hit.text.casefold() for hit in hits)

    def _only_ones(self) -> list[Source]:
        """ "The chart" of one short document that has no other."""
        if len(self._galleries) != 1 or (gallery := self._galleries[0]).record.pages > MOST_SEARCHED:
            return []
        entries = [x for page in range(gallery.record.pages) for x in self._on(gallery, page + 1)]
        return [gallery.source(each) for each in entries] if len(entries) == 1 else []

    def _last_shown(self) -> list[Source]:
        answer = (
            self._history[-1].answer if self._history and isinstance(self._history[-1], Message) else None
        )
        present = by_id(self._context.scope)
        return [
            each.model_copy(update={"picture": each.picture.model_copy(update={"seen": False})})
            for each in ([*answer.sources, *answer.nearest] if answer else [])
            if each.picture and (record := present.get(each.document_id)) and record.sha256 == each.version
        ]

    def _rivals(self, held: dict[Gallery, list[Entry]]) -> list[Source]:
        """Takes copies of a file out of `held`, and all but one if the question has that one's words."""
        for copy in set(held) - set({each.record.sha256: each for each in reversed(held)}.values()):
            del held[copy]
        rest = self._rest(list(held))
        said = {
            x: rest.intersection(terms(" ".join(y.caption + " " + y.words for y in held[x]))) for x in held
        }
        if len(named := [each for each in held if said[each]]) == 1 and len(said[named[0]]) > 1:
            for other in set(held) - set(named):
                del held[other]
        return [gallery.source(entries[0]) for gallery, entries in held.items()] if len(held) > 1 else []

    def _found(self, sources: Sequence[Source], missing: Sequence[str] = ()) -> Meant:
        ids = {each.document_id for each in sources}
        is_bare = not self._rest([each for each in self._galleries if each.record.id in ids])
        is_to_show = is_bare and not _FOR_WORDS.search(self._question)
        unique = list({each.id: each for each in sources}.values())
        if len(unique) > MOST_SHOWN:
            self._problems.append(f"Only the first {MOST_SHOWN} of {len(unique)} pictures are shown.")
        return Meant(unique[:MOST_SHOWN], is_bare, is_to_show, missing, problems=self._problems)

    def _rest(self, galleries: Sequence[Gallery]) -> set[str]:
        """The question's terms that neither ask, nor say where the picture is."""
        names = list(self._context.named_as)
        if len(galleries) == 1:
            record = galleries[0].record
            names += [re.sub(r"[_.]", " ", record.name), self._context.kit.library.about(record).kind or ""]
        return (
            set(terms(_PAGE.sub(" ", without_labels(self._question)))) - _IDLE - set(terms(" ".join(names)))
        )

    def _on(self, gallery: Gallery, page: int) -> list[Entry]:
        try:
            return gallery.on_page(page) or []
        except ReadError as error:
            return self._failed(gallery, error)

    def _failed(self, gallery: Gallery, error: ReadError) -> list[Entry]:
        self._problems.append(f"{gallery.record.name} could not be searched for pictures. {error.message}")
        return []


def _description(gallery: Gallery, entry: Entry) -> str:
    heading = "" if opening(entry.caption) else gallery.heading(entry.page)
    return f"{entry.caption} {heading} {entry.words}"[:LONGEST_DESCRIPTION].strip()
