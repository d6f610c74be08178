"""Follows what a text points at: clauses and annexes, defined terms, and names."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rag.retrieval.naming import Names, find_named
from rag.retrieval.provisions import Provisions, Reference, Span, Vocabulary, references_in
from storage.passages import PassageRecord

LONGEST_LINKED, LONGEST_ASKED = 1200, 6000  # characters
LOOKED_AT = 8  # passages, whose documents are looked through for what another one mentions
MOST_REFERENCES = 3  # of one text
REFERRED_TO = "Referred to as "

_CAPITALISED = re.compile(r"(?<=[a-z,;] )[A-Z][\w’'-]+(?: [A-Z][\w’'-]+){0,3}")


class Link(NamedTuple):
    reason: str
    pieces: list[PassageRecord]
    is_whole: bool = True


class Links:
    def __init__(
        self,
        names: Names,
        provisions: Callable[[int], Provisions],
        vocabulary: Callable[[int], Vocabulary],
        by_words: Callable[[str, int], list[PassageRecord]],
    ) -> None:
        """`names` holds a name for each content that is searched."""
        self._names = names
        self._provisions = provisions
        self._vocabulary = vocabulary
        self._by_words = by_words

    def asked_for(self, question: str, likely: Sequence[int]) -> Iterator[Link]:
        """The clauses that a question gives by number, from the likeliest content that has each."""
        for reference in references_in(question, is_question=True)[:MOST_REFERENCES]:
            named = find_named(question, self._names)
            contents = list(dict.fromkeys([*likely, *self._holding(reference.written)]))
            contents.sort(key=lambda content: not (named and content in named.contents))
            if found := next(self._clauses(reference, contents), None) or self._file_called(reference):
                yield self._link(f"Asked for as {reference.written}", *found, LONGEST_ASKED)

    def referred_to(self, passage: PassageRecord) -> Iterator[Link]:
        for reference in references_in(passage.text)[:MOST_REFERENCES]:
            named = find_named(reference.of, self._names)
            own = [passage.content_id]
            if named and len(named.contents) == 1 and " " in reference.of:
                own = [*named.contents, *own]
            found = next(self._clauses(reference, own), None) or self._file_called(reference)
            if found is None:
                # With several to choose from, it would be a guess which is meant.
                others = list(self._clauses(reference, self._holding(reference.written)))
                found = others[0] if len(others) == 1 else None
            if found:
                yield self._link(REFERRED_TO + reference.written, *found, LONGEST_LINKED)

    def defining(self, passage: PassageRecord, question: str) -> Iterator[Link]:
        """The question's terms first, then the longer ones, which are the less obvious."""
        here = self._vocabulary(passage.content_id)
        phrases = [phrase for phrase in _CAPITALISED.findall(passage.text) if phrase not in here.own]
        definers: dict[str, list[int]] = {}
        for content in self._holding(" ".join([*phrases, "means"])) if phrases else ():
            for term in self._vocabulary(content).defined - here.own:
                definers.setdefault(term, []).append(content)
        definers |= {term: [passage.content_id] for term in here.defined}
        used = [
            term for term, contents in definers.items() if len(contents) == 1 and _uses(passage.text, term)
        ]
        for term in sorted(used, key=lambda term: (term.lower() not in question.lower(), -len(term), term)):
            (content,) = definers[term]
            if span := self._provisions(content).definitions.get(term):  # unless it was read again meanwhile
                yield self._link(f"Defines {term}", content, span, LONGEST_LINKED)

    def sharing_names(self, passage: PassageRecord) -> Iterator[Link]:
        names = [name for name in dict.fromkeys(_CAPITALISED.findall(passage.text)) if " " in name]
        for name in names[:MOST_REFERENCES]:
            others = [
                other
                for other in self._by_words(name, LOOKED_AT)
                if name in other.text and other.id != passage.id
            ]
            if 0 < len(others) < LOOKED_AT - 1:  # a name that is everywhere links nothing
                yield Link(f"Also names {name}", others[:1])

    def _holding(self, words: str) -> list[int]:
        if len(self._names.items) <= LOOKED_AT:
            return list(self._names.items)
        return list(dict.fromkeys(passage.content_id for passage in self._by_words(words, LOOKED_AT)))

    def _clauses(self, reference: Reference, contents: Sequence[int]) -> Iterator[tuple[int, Span]]:
        for content in contents:
            if span := self._provisions(content).clause(reference):
                yield content, span

    def _file_called(self, reference: Reference) -> tuple[int, Span] | None:
        if not reference.word:
            return None
        called = re.compile(rf"{reference.word}[ _-]*{re.escape(reference.label)}(?![^\W_])", re.IGNORECASE)
        names, word = self._names, reference.word.lower()
        likely = names.having(part for part in names.holders if word in part)
        contents = [content for content in likely if called.search(names.items[content])]
        return (contents[0], self._provisions(contents[0]).whole()) if len(contents) == 1 else None

    def _link(self, reason: str, content: int, span: Span, longest: int) -> Link:
        return Link(reason, self._provisions(content).cut(span, longest), span[1] - span[0] <= longest)


def _uses(text: str, term: str) -> bool:
    return term in text and bool(re.search(rf"(?<!\w){re.escape(term)}s?(?!\w)", text))
