"""Tells the checker which documents a sentence names, and what those are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from rag.grounding.citations import Grounder
from rag.grounding.sources import Finder
from rag.grounding.subjects import Ids, Naming, has_name
from rag.text.words import FUNCTION_WORDS
from rag.tools.base import ToolContext
from rag.tools.focus import directory_of, looks_beyond, with_threads
from rag.tools.focus.naming import LONGEST_NAME, Directory, Mention
from rag.tools.focus.profiles import folded, kind_noun, written_words
from rag.types import Source

MOST_CALLED = 2  # names of documents, in a reason
LONGEST_TEXT = 2000  # characters, of those that are looked through for names

_NEXT_WORD = re.compile(r"[ –-]{1,3}([\w&]{1,40}(?:-[KQF]\b)?(?:['’]s)?)")
_ARTICLE = re.compile(r"\b(?:the|our|my|your) $", re.IGNORECASE)
_TITLE = re.compile(r"(?:[A-Z][\w&-]{0,30} ){1,5}\w{1,30} ?[:|(]")
_OWNS = re.compile(r"['’]s?$")


def grounder_for(
    context: ToolContext, sources: Sequence[Source], question: str = "", find: Finder | None = None
) -> Grounder:
    return Grounder(context.kit.checker, sources, question, Scope(context), find)


class Scope:
    """All that the user has ticked, since an answer may name a document that its question did not."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._named: dict[str, list[Naming]] = {}

    @cached_property
    def _directory(self) -> Directory:
        return directory_of(self._context, self._context.ticked or self._context.scope)

    def named_in(self, text: str) -> Sequence[Naming]:
        if text not in self._named:
            directory, opening = self._directory, text[:LONGEST_TEXT]
            article = "the " if _TITLE.match(text) else ""  # a table's row leaves it out
            mentioned = [*directory.mentioned(article + opening, False), *directory.by_file_name(opening)]
            found = [x for each in mentioned if each.is_sure or each.is_name for x in self._find(text, each)]
            topics = (x for each in directory.by_topic(opening) for x in self._find(text, each))
            found += [
                replace(each, is_idle=True, is_topic=not each.is_sure)
                for each in topics
                if not any(each.start < other.end and other.start < each.end for other in found)
            ]
            self._named[text] = _merged(text, found)
        return self._named[text]

    def mention(self, documents: Ids, name: str) -> bool:
        records = [self._directory.entries[key].record for key in documents]
        return any(has_name(each.text, name) for each in self._context.kit.search.by_word(records, name, 3))

    def looks_beyond(self, text: str) -> bool:
        return looks_beyond(self._directory, text[:LONGEST_TEXT])

    def is_rival(self, document: str, others: Ids) -> bool:
        entries = self._directory.entries
        if document not in entries or entries[document].about.thread:
            return False
        own, theirs = entries[document].profile, [entries[key].profile for key in others]
        return any(own.kinds & each.kinds for each in theirs) and not any(
            own.names and own.names == each.names for each in theirs
        )

    def goes_by(self, document: str, text: str, others: Ids) -> bool:
        entries = self._directory.entries
        theirs = frozenset().union(*(entries[key].profile.labels for key in others))
        names = {folded(word) for word in written_words(text)[1:] if word[0].isupper()}
        return document in entries and bool(names & entries[document].profile.labels - theirs)

    def of_kind(self, noun: str) -> Sequence[Ids]:
        return self._directory.of_kind(noun)

    def thread_of(self, document: str) -> Ids:
        entry = self._directory.entries.get(document)
        is_mail = entry and "email" in entry.profile.kinds
        return with_threads(self._directory, frozenset([document])) if is_mail else frozenset()

    def roles_in(self, documents: Ids) -> Mapping[str, str]:
        """Those on which they agree."""
        entries = self._directory.entries
        if not documents and len(entries) > 1:
            return {}
        pairs = {pair for key in documents or entries for pair in entries[key].about.roles.items()}
        roles = Counter(role for role, _ in pairs)
        return {role: name for role, name in sorted(pairs) if roles[role] == 1}

    def called(self, documents: Ids) -> str:
        entries = self._directory.entries
        names = sorted(entries[key].record.name for key in documents if key in entries)
        if not 0 < len(names) <= MOST_CALLED:
            return f"the {len(names):,} documents that it is about" if names else "another document"
        return " or ".join(names)

    def _find(self, text: str, mention: Mention) -> list[Naming]:
        entries, ids = self._directory.entries, mention.ids
        if not mention.words:  # by its date, or as "slide 5"
            return [Naming(0, 0, "", with_threads(self._directory, ids), "", True)]
        is_mail = any(entries[key].about.thread for key in ids)
        are_reports = all("report" in entries[key].profile.kinds for key in ids)
        words = mention.words if mention.is_name else sorted(mention.words, key=text.find)
        pattern = r"(?:\W{0,3}|\W{1,3}\w{1,30}\W{1,3})".join(map(re.escape, words))
        found = []
        for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text):
            start, end = match.span()
            article = _ARTICLE.search(text, max(start - 5, 0), start)
            # In "Acme reports a loss" it is a verb.
            may_describe = article or _OWNS.search(match[0]) or text.endswith((" and ", "/ ", "–"), 0, start)
            noun = _end_of_noun(text, end) if mention.is_sure or may_describe else None
            is_file = mention.is_sure and not mention.is_name and re.search(r"[._]", match[0])
            is_sure = bool(noun or is_file)
            if is_mail and not is_sure:  # a sentence on a person is not one on that person's mails
                continue
            if noun and article:
                start = article.start()
            end = noun or end
            documents = with_threads(self._directory, ids)
            name = _OWNS.sub("", match[0])
            found.append(
                Naming(start, end, text[start:end], documents, name, is_sure, is_sure or are_reports)
            )
        return found


def _end_of_noun(text: str, position: int) -> int | None:
    """Of "distributor agreement", after "the Acme"."""
    end = None
    for _ in range(LONGEST_NAME):
        if not (match := _NEXT_WORD.match(text, position)):
            break
        word, position = folded(match[1].replace("-", "")), match.end()
        if kind_noun(word):
            end = position
        elif end or word in FUNCTION_WORDS:
            break
    return end


def _goes_on(text: str, first: Naming, second: Naming) -> bool:
    """As in "the lease between Acme and Bolt", or "Acme / Bolt"."""
    gap = text[first.end : second.start]
    is_party = gap in (" with ", " between ") or (gap == " and " and " between " in first.text)
    is_joined = gap.strip() in ("/", "–", "-") or (first.is_sure and is_party)
    return is_joined and not first.documents.isdisjoint(second.documents)


def _merged(text: str, found: Sequence[Naming]) -> list[Naming]:
    """A name and the description that it is in are one. "The A–B agreement" keeps to what fits both."""
    merged: list[Naming] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end, len(each.name))):
        if merged and (each.start < merged[-1].end or _goes_on(text, merged[-1], each)):
            last = merged.pop()
            end = max(last.end, each.end)
            both = last.documents & each.documents or last.documents | each.documents
            is_pair = each.start > last.end  # two parties name their contract
            is_sure, is_idle = last.is_sure or is_pair, last.is_idle or is_pair
            each = Naming(last.start, end, text[last.start : end], both, last.name, is_sure, is_idle)
        merged.append(each)
    return merged
