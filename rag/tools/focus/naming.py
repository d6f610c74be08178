"""Works out which documents a question names: by file name, by a name that they go by, or by description."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rag.grounding.mentions import Date, mentions
from rag.grounding.subjects import has_name
from rag.library.about.recognise import RECORDING
from rag.library.about.vocabulary import ROLES
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, stems
from rag.tools.focus import media
from rag.tools.focus.entries import Entries, Entry, Ids, stem_of
from rag.tools.focus.profiles import (
    KIND_OF,
    SHORTEST_PREFIX,
    SPECIFIC,
    TOLD_BY_FORMAT,
    folded,
    kind_noun,
    written_words,
)
from rag.types import Passage
from storage.records import Scope, with_ids

MOST_MODIFIERS, LONGEST_NAME = 4, 6  # words
MOST_TOPICS = 6  # names in one text
OPENING = 600  # characters
MOSTLY = 0.75  # of the passages with a word, for it to describe their document
SELDOM = 0.2  # of a name's occurrences are in lower case

_DETERMINERS = word_set(
    "the which my our your this that these those both each every all der die das dem den des im el la"
)
_LINKS = word_set("of from about on with for by dated called named")
_SAY_NOTHING = word_set(
    "first second last latest new old other same whole entire full current previous next main original final "
    "signed attached uploaded two three four five six seven eight nine ten annual research"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|(?<=fy)\d\d\b|(?<=fy[ '])\d\d\b", re.IGNORECASE)
_CAPITALS = re.compile(
    r"(?<![\w-])[A-ZÀ-Þ][\w'’]{1,30}(?: (?:[A-ZÀ-Þ][\w'’]{0,30}|\d{1,4}\b(?![.,]?\d))){0,5}"
)
# Elsewhere a name is what is said of a document, as in "It is governed by New York law".
_BEFORE_A_TOPIC = re.compile(r"(?:^|: |\bat |^For |\bwhile |\bthan )(?:the )?$", re.IGNORECASE)
_COMPANIES = word_set("company firm corporation")
_A_COMPANY = re.compile(r" (?:Inc|Corp|Corporation|Ltd|Limited|LLC|plc|GmbH|AG)\b\.?$")
_OF_ANY_FORMAT = word_set("lecture message thread correspondence sheet")
_SLIDE = re.compile(r"\bslides? \d", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    ids: Ids
    words: tuple[str, ...] = ()  # as they were typed
    is_sure: bool = False  # it speaks of the document, and not only of something that the document is about
    is_name: bool = False


class Directory(Entries):
    """The documents in scope. `containing` gives some passages that have a word, the best first."""

    def __init__(self, scope: Scope, containing: Callable[[str], Sequence[Passage]]) -> None:
        super().__init__(scope)
        self._containing = containing

    def mentioned(self, question: str, may_guess: bool = True) -> list[Mention]:
        """A mention that only includes another, as "the contract" does "Acme", is left out."""
        files = list(self._files(question))
        for file in files:
            question = question.replace(file.words[0], " ")
        typed = written_words(question)
        found = [*files, *self._described(question, typed), *self._named(typed)]
        if may_guess:
            found += self._by_medium(typed)
            found += self._places(question)
        # It may be set beside a name that only a file's name has.
        if may_guess and any(each.is_name for each in found):
            known = frozenset().union(*(each.ids for each in found if each.words))
            others = [(self._labelled(folded(x), self.all), x) for x in typed[1:] if x.istitle()]
            found += [Mention(ids, (x,), is_name=True) for ids, x in others if ids and ids.isdisjoint(known)]
        sure = {each.ids for each in found if each.is_sure}
        return [
            replace(each, is_sure=any(each.ids <= ids for ids in sure))
            for each in found
            if each in files or not any(other.ids < each.ids for other in found)
        ]

    def by_file_name(self, text: str) -> list[Mention]:
        """Names in a text that only a file's name has, as "Harvard" may be of Harvard_University.md."""
        typed, found = written_words(text), []
        words = list(map(folded, typed))
        likely = self.having("file_names", [*words, *map("".join, pairwise(words))])
        for at, word in enumerate(words):
            if typed[at][0].islower() or kind_noun(word) or word.removesuffix("s") in ROLES:
                continue
            if at + 1 < len(words) and (ids := self.having("file_names", [word + words[at + 1]], likely)):
                found.append(Mention(ids, tuple(typed[at : at + 2]), is_name=True))
            elif (ids := self.having("file_names", [word], likely)) and self._is_spelt_as_a_name(word):
                found.append(Mention(ids, (typed[at],), is_name=True))
        return found

    def by_topic(self, text: str) -> list[Mention]:
        """Names of what a document is about, such as an address, which only its title or opening has."""
        found = []
        for run in list(_CAPITALS.finditer(text))[:MOST_TOPICS]:
            typed = written_words(run[0])
            typed = typed[folded(typed[0]) in FUNCTION_WORDS :]
            words = list(map(folded, typed))
            if all(x in FUNCTION_WORDS | _SAY_NOTHING | ROLES or kind_noun(x) or x.isdigit() for x in words):
                continue
            if any(isinstance(each, Date) for each in mentions(run[0])) or years_in(run[0]):
                continue
            name = re.sub(r"['’]s$", "", " ".join(typed))
            likely = self.having("labels", words)
            ids = frozenset(key for key in likely if has_name(self.entries[key].about.title or "", name))
            start = run.start() + run[0].index(typed[0])
            if not ids and words[1:] and _BEFORE_A_TOPIC.search(text[max(start - 12, 0) : start]):
                having = [each for each in self._containing(name) if has_name(each.text, name)]
                ids = frozenset(each.document_id for each in having)
                is_early = any(has_name(x.text[: max(OPENING - x.start, 0)], name) for x in having)
                ids = ids if len(ids) == 1 and is_early else frozenset()
            if 0 < len(ids) < len(self.entries) and self._is_spelt_as_a_name(name):
                found.append(Mention(ids, tuple(typed), is_name=True))
        return found

    def of_kind(self, noun: str) -> list[Ids]:
        """The documents of each "lease", "tenant" or "company"."""
        groups: dict[object, set[str]] = {}
        if noun in _COMPANIES:
            for key, entry in self._in_order():
                if "report" in entry.profile.kinds or _A_COMPANY.search(entry.about.title or ""):
                    groups.setdefault(entry.profile.names or entry.about.title or key, set()).add(key)
        elif noun in ROLES:
            for key, entry in self._in_order():
                if holder := entry.about.roles.get(noun.title()):
                    groups.setdefault(holder, set()).add(key)
        elif word := kind_noun(folded(noun.replace("-", ""))):
            ids = self.having("kinds", [KIND_OF[word]]) if KIND_OF[word] else self.all
            ids = self.having("labels", [word], ids) if word in SPECIFIC else ids
            groups = {each.id: {each.id} for each in with_ids(self.scope, ids)}
        return list(map(frozenset, groups.values()))

    def of_period(self, ids: Ids, question: str) -> Ids:
        """A report also covers the year before and looks to the next, so only those further off go."""
        asked = years_in(question)
        years = {period: years_in(period) for period in self.values_among("period", ids)} if asked else {}
        if not any(asked & own for own in years.values()):
            return ids
        near = set(range(min(asked) - 1, max(asked) + 2))
        return ids - self.having("period", [each for each, own in years.items() if own and not own & near])

    def _in_order(self) -> Iterator[tuple[str, Entry]]:
        return ((record.id, self.entries[record.id]) for record in self.scope)

    def _called(self, word: str) -> Ids:
        if word != media.NOTES and not media.is_heard(word):
            return frozenset()
        ids = self.having("labels", [word, word.removesuffix("s")]) | self.having("kinds", [RECORDING])
        return media.called(word, {key: self.entries[key].profile for key in ids})

    def _files(self, question: str) -> Iterator[Mention]:
        lower, holders = question.lower(), dict[str, set[str]]()
        for record in with_ids(self.scope, self.with_file_in(lower)):
            key, name = record.id, record.name.lower()
            base = name.rpartition("/")[2]
            if (stem := stem_of(base)) in lower:
                is_no_word = bool(re.search(r"_|[^\W\d]-?\d", stem))
                forms = [x for x in (name, base, *([stem] if is_no_word else [])) if x in lower]
                if form := next(
                    (x for x in forms if re.search(rf"(?<!\w){re.escape(x)}(?!\w)", lower)),
                    None,
                ):
                    holders.setdefault(form, set()).add(key)
        for form, ids in holders.items():
            if lower.count(form) > sum(lower.count(other) for other in holders if form in other != form):
                start = lower.index(form)
                yield Mention(frozenset(ids), (question[start : start + len(form)],), True)

    def _labelled(self, word: str, among: Ids) -> Ids:
        """A label may be longer than the word, as "economics" is than "econ"."""
        (stem,) = stems([word])
        if len(stem) < SHORTEST_PREFIX:
            return self.having("labels", [word], among)
        return self.having("labels", self.values("labels", stem) + self.values("labels", word), among)

    def _named(self, typed: Sequence[str]) -> Iterator[Mention]:
        words = list(map(folded, typed))
        forms = [*words, *(word.removesuffix("s") for word in words), *map("".join, pairwise(words))]
        likely, at = self.having("short_names", forms), 0
        while likely and at < len(words):
            size, ids = self._name_at(typed, words, at, likely)
            if ids:
                # Once it is known as a name, a file that has it only in its title or file name counts too.
                run = words[at : at + size]
                ids |= self.having("labels", ["".join(run)])
                ids |= frozenset.intersection(*(self.having("labels", [word]) for word in run))
                yield Mention(self._with_their_company(ids), tuple(typed[at : at + size]), is_name=True)
            at += size

    def _with_their_company(self, ids: Ids) -> Ids:
        """Not every report of a company prints its ticker."""
        reports = self.having("kinds", ["report"], ids)
        names = [" ".join(name) for key in reports for name in self.entries[key].profile.names]
        return ids | self.having("kinds", ["report"], self.having("names", names))

    def _name_at(self, typed: Sequence[str], words: Sequence[str], at: int, likely: Ids) -> tuple[int, Ids]:
        """With the number of words that it takes."""
        for size in range(min(LONGEST_NAME, len(words) - at), 1, -1):
            run = words[at : at + size]
            if ids := self.having("names", [" ".join(run), "".join(run)], likely):
                return size, ids
        for word in dict.fromkeys([words[at], words[at].removesuffix("s")]):
            ids = self.having("short_names", [word], likely)
            is_common = typed[at].islower() and _ends_a_noun_phrase(words[:at])
            if ids and not (kind_noun(word) or is_common) and self._is_a_name(word, typed[at], at, ids):
                return 1, ids
        return 1, frozenset()

    def _is_a_name(self, word: str, typed: str, at: int, ids: Ids) -> bool:
        """ "Target" and "Health" are ordinary words too. The documents' own spelling tells."""
        names = {name for key in ids for name in self.entries[key].profile.names}
        leads = any(word in (name[0], "".join(name)) for name in names) or "&" in word
        if not typed.islower() and (at or not typed.istitle()) and (word,) in names:
            return True
        if typed.islower() and not leads:
            return False
        return self._is_spelt_as_a_name(word)

    def _is_spelt_as_a_name(self, word: str) -> bool:
        text = " ".join(passage.text for passage in self._containing(word))
        seen = re.findall(rf"(?<![\w./@]){re.escape(word)}(?![\w@]|\.\w)", text, re.IGNORECASE)
        return sum(each.islower() for each in seen) <= SELDOM * len(seen)

    def _described(self, question: str, typed: Sequence[str]) -> Iterator[Mention]:
        words = list(map(folded, typed))
        for at, word in enumerate(words):
            noun = kind_noun(word)
            following = "".join(words[at + 1 : at + 2])
            if not noun or kind_noun(following):
                continue
            if noun == "lecture" and (following == media.NOTES or media.is_heard(following)):
                continue
            kind = KIND_OF[noun]
            ids = self.having("kinds", [kind]) if kind else self.all
            if noun == "slide" and _SLIDE.search(question):
                yield from [Mention(ids, (), True)] if ids else []
                continue
            if noun == "lecture":
                ids = self._called(word) or ids | self.having("kinds", [RECORDING])
                ids |= self.having("labels", [noun])
            elif noun == "presentation":
                ids |= self.having("labels", [noun], self.having("kinds", [RECORDING]))
            before = _modifiers(typed, at)
            if before is None or not ids:
                continue
            is_plural = word != noun and word.endswith("s")
            # "The leases" may include a tenancy agreement and a Mietvertrag, so they are not picked out.
            is_foreign = any(self._written_in(words[place], ids) for place in before)
            if not (is_plural or is_foreign) and (noun in SPECIFIC or word != noun):
                ids = self.having("labels", [word, noun] if noun in SPECIFIC else [word], ids) or ids
            after = _complement(words, at)
            dated = self._dated(" ".join(typed[at + 1 : at + 7]), ids)
            dated = dated or self._dated(" ".join(typed[place] for place in before), ids)
            if dated:
                yield Mention(dated, (), True)
            elif mention := self._fitting(typed, before, after, ids, is_plural):
                if mention.words or mention.is_sure:
                    yield mention
                elif kind == "contract" or not self._is_a_compound(word, following):
                    is_plain = kind in TOLD_BY_FORMAT and noun not in _OF_ANY_FORMAT
                    is_plain |= bool(self._called(word))
                    # A contract that was not recognised as one must not be left out of "all the contracts".
                    yield Mention(ids if is_plain or not kind else ids | self.having("kinds", [""]))

    def _by_medium(self, typed: Sequence[str]) -> Iterator[Mention]:
        """ "The video" and "my notes". "The notes" may be those of a report, and "the meeting" an event."""
        words = list(map(folded, typed))
        for at, (word, following) in enumerate(pairwise([*words, ""])):
            before = _modifiers(typed, at)
            if before is None or kind_noun(following):
                continue
            is_own = word == media.NOTES and words[before.start - 1] in ("my", "our")
            if not (is_own or word.removesuffix("s") in media.MEDIA):
                continue
            if (ids := self._called(word)) and not self._is_a_compound(word, following):
                mention = self._fitting(typed, before, _complement(words, at), ids, word.endswith("s"))
                yield from [mention] if mention else []

    def _places(self, question: str) -> Iterator[Mention]:
        """ "In the video" says where to look, and its words are in no passage."""
        for found in media.PLACE.finditer(question):
            word = folded(found[1])
            ids = self.having("kinds", ["slides"]) if word == "slides" else self._called(word)
            is_sure = word == "slides" or word.removesuffix("s") in media.MEDIA
            if ids and (word != media.NOTES or " the " not in found[0].lower()):
                yield Mention(ids, (found[0],), is_sure)

    def _is_a_compound(self, noun: str, following: str) -> bool:
        """As "the study group" is, if the documents speak of one."""
        if not following.isalpha() or following in FUNCTION_WORDS or following in _LINKS:
            return False
        phrase = f"{noun} {following}"
        return any(re.search(rf"\b{re.escape(phrase)}s?\b", x.text, re.I) for x in self._containing(phrase))

    def _fitting(
        self, typed: Sequence[str], before: Sequence[int], after: Sequence[int], ids: Ids, is_plural: bool
    ) -> Mention | None:
        """Of the documents of one kind, those that the words around its noun describe."""
        words = {place: folded(typed[place]) for place in (*before, *after)}
        telling = [x for x in before if words[x] not in _SAY_NOTHING and not kind_noun(words[x])]
        fitted, used, is_sure = ids, list[int](), True
        # Names first: "the Acme supply contract" is Acme's, though another may be called a supply contract.
        for place in sorted([*telling, *after], key=lambda place: typed[place].islower()):
            word = words[place]
            holders = self._labelled(word, fitted) or self._written_in(word, fitted)
            if (
                not (holders or used or is_plural)
                and place in telling
                and word.removesuffix("s") not in ROLES
            ):
                holders = self._mostly_in(word, fitted)  # but "the company report" may be a verb
                is_sure = not holders
            if holders:
                fitted, used = holders, [*used, place]
            elif place in telling and not typed[place].islower() and not self._containing(word):
                return None  # a name that fits nothing
        if used:
            return Mention(fitted, tuple(typed[place] for place in used if place in before), is_sure)
        return None if telling else Mention(ids)

    def _written_in(self, language: str, ids: Ids) -> Ids:
        return self.having("language", [language], ids)

    def _mostly_in(self, word: str, ids: Ids) -> Ids:
        counts = Counter(each.document_id for each in self._containing(word) if each.document_id in ids)
        return frozenset(key for key, some in counts.items() if some >= MOSTLY * counts.total())

    def _dated(self, words: str, ids: Ids) -> Ids:
        asked = [each for each in mentions(words.title()) if isinstance(each, Date)]
        dates = self.values_among("date", ids) if asked else ()
        fitting = [date for date in dates if any(one.fits(own) for own in mentions(date) for one in asked)]
        return self.having("date", fitting, ids)


def years_in(text: str) -> set[int]:
    return {int(year) + 2000 * (len(year) == 2) for year in _YEAR.findall(text)}


def _ends_a_noun_phrase(before: Sequence[str]) -> bool:
    """As after "a" or "the board", where "summit" is no name."""
    *_, second_last, last = "", "", *before
    return last in ("a", "an") or (second_last in ("a", "an", "the") and last not in FUNCTION_WORDS)


def _modifiers(typed: Sequence[str], noun: int) -> range | None:
    """The places of the words between "the" or "Ann's" and the noun. None if it has neither."""
    for at in range(noun - 1, max(noun - MOST_MODIFIERS - 2, -1), -1):
        word = folded(typed[at])
        if word in _DETERMINERS:
            return range(at + 1, noun)
        if typed[at].lower().endswith(("'s", "’s")) and word not in FUNCTION_WORDS:
            return range(at, noun)
        if word in FUNCTION_WORDS and word != "and":
            break
    return None


def _complement(words: Sequence[str], noun: int) -> list[int]:
    """The places of the words in "the mail from Ann" or "the paper on bees"."""
    if noun + 1 >= len(words) or words[noun + 1] not in _LINKS:
        return []
    following = range(noun + 2, min(noun + 2 + MOST_MODIFIERS, len(words)))
    places = [at for at in following if words[at] not in _DETERMINERS]
    return places[: next((n for n, at in enumerate(places) if words[at] in FUNCTION_WORDS), len(places))]
