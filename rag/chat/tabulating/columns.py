"""Makes a typed column of some words, and finds the column that some words mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rag.retrieval.glossary import needs_of
from rag.text.keywords import terms
from rag.text.language import word_set
from rag.tools.quotes.clauses import topics_in
from rag.types import Column, ColumnType

LONGEST_NAME = 80  # characters

BE = word_set("is are was were")
HAVE = word_set("has have got with having")
MODAL = word_set("can could may might must shall should will would")
DO = word_set("do does did")
AUXILIARY = BE | MODAL | DO | {"has", "have"}
WH = word_set("what which who whom whose when where how why")

# What a contract simply has or lacks.
_PRESENT_OR_ABSENT = word_set(
    "arbitration exclusivity non-compete non-solicitation indemnity confidentiality"
)
_PRESENT_OR_ABSENT |= {"audit rights", "force majeure", "change of control"}
_CLAUSE = word_set("clause clauses provision provisions right rights")
_MONEY = word_set("price rent fee cost total amount deposit salary wage premium budget balance subtotal")
_DATE = word_set("date dated deadline expiry expiration")
_HAPPENS_ONCE = set(terms("start begin commence end expire sign dated made issued published sent effective"))
_ONLY_THE_LAW = set(terms("which whose law governs governing applies applicable choice"))
_ADJECTIVE = re.compile(
    r"\w{2,30}(?:[^e]ed|ive|able|ible|ual)|under|over|above|below|between|in|subject|about|from|still|for"
    r"|(?:over)?due|valid|(?:un)?paid"
)
_ARTICLE = re.compile(r"^(?:(?:an?|any|the|their|its|some) )+", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:[;:]|,(?!\d))(?: and )?| and | as well as | / ")
_AROUND = re.compile(
    r"^(?:with )?(?:what(?: is| are|['’]s) )?(?:the|their|its) | (?:of|in|on|for|to|from|out|per|across|by)$",
    re.IGNORECASE,
)
_EMBEDDED = re.compile(
    r"^(who|what|when|where) (the .{1,80}) (is|are)$", re.IGNORECASE
)  # "who the parties are"
_IT = re.compile(r"\b(?:it|they|them|each one|each)\b", re.IGNORECASE)


class Predicate(NamedTuple):
    """What is said of a document, as in "are exclusive"."""

    verb: str  # "do", "are", "have", or a modal
    rest: str

    @classmethod
    def of(cls, words: str, verb: str = "") -> "Predicate":
        """`verb` is one that stood before the documents, as in "Are any of them…"."""
        first, _, rest = words.partition(" ")
        if (first := first.lower()) in AUXILIARY | HAVE:
            verb, words = first, rest.removeprefix("got ")
        elif _ARTICLE.match(words):
            verb = "have"
        elif not verb and _ADJECTIVE.fullmatch(first):
            verb = "are"
        elif not verb and first.endswith("s") and not first.endswith("ss"):
            words = f"{re.sub('ies$', 'ys', first)[:-1]} {rest}".strip()
        if verb in BE and words.lower().startswith("there "):
            verb, words = "have", words[6:]
        return cls(
            "are" if verb in BE else "have" if verb in HAVE else verb if verb in MODAL else "do", words
        )

    @property
    def is_a_mere_word(self) -> bool:
        """As in "the nice ones": it is no topic, and no state that a document could say that it is in."""
        is_one_word = self.verb == "are" and len(self.rest.split()) == 1
        return is_one_word and not (topics_in(self.rest) or _ADJECTIVE.fullmatch(self.rest.lower()))

    def question(self, noun: str) -> str:
        verb = {"are": "is", "do": "does", "have": "does"}.get(self.verb, self.verb)
        return f"{verb} the {noun} {'have ' * (self.verb == 'have')}{self.rest}?"

    def column(self, noun: str) -> Column:
        name = f"{self.verb} {self.rest}" if self.verb in MODAL else self.rest
        return named(name, capital(self.question(noun)), "yes_no")


def points_in(said: Sequence[str]) -> list[str]:
    """The items of some lists in words."""
    pieces = (each.strip() for words in said for each in _BETWEEN.split(words.rstrip("?.! ")))
    return list(dict.fromkeys(filter(terms, (_AROUND.sub("", each) for each in pieces))))


def column_for(point: str, noun: str, type: ColumnType | None = None) -> Column:
    """The point is a bare topic or a question. `noun` is what the documents are called."""
    first, _, rest = point.partition(" ")
    if first.lower() in ("whether", "if"):
        said = re.sub(rf"^(?:it|they|each(?: one)?|the {noun}) ", "", rest, flags=re.IGNORECASE)
        if said != rest or said.startswith("there "):
            said = re.sub("^there (?:is|are) ", "have ", said)
            return Predicate.of(said).column(noun)
        return named(rest, f"Is it so that {rest}?", "yes_no")
    type = type or _type_of(point)
    if type == "text" and {*terms("law")} <= {*terms(point)} <= _ONLY_THE_LAW:
        return named(point, f"Which law governs the {noun}?", type)
    if _is_a_question(point):
        question = _EMBEDDED.sub(r"\1 \3 \2", _IT.sub(f"the {noun}", point))
        return named(point, f"{capital(question)}?", type)
    topic = _ARTICLE.sub("", point)
    return named(topic, f"Does the {noun} have {_with_article(topic)}?" if type == "yes_no" else topic, type)


def named(name: str, question: str, type: ColumnType) -> Column:
    name = capital(_ARTICLE.sub("", name).strip() or name)
    name = name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
    return Column(name=name, question=question, type=type)


def place_of(columns: Sequence[Column], words: str, types: Sequence[ColumnType]) -> int | None:
    """Of a column of one of these types that is on the same topic, or whose name has all the words."""
    wanted, topics = set(terms(words)), topics_in(words)
    fitting = [(place, each) for place, each in enumerate(columns) if each.type in types]
    by_name = (place for place, each in fitting if wanted and wanted <= set(terms(each.name)))
    by_topic = (place for place, each in fitting if topics and topics == topics_in(each.name))
    return next(by_name, next(by_topic, None))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _is_a_question(point: str) -> bool:
    words = re.sub("['’]s ", " is ", point.lower()).split()
    return words[0] in WH | AUXILIARY or (
        words[0] in ("for", "to", "by", "in", "under") and bool(WH & {*words[1:2]})
    )


def _type_of(point: str) -> ColumnType:
    words = _ARTICLE.sub("", point.lower()).split() or [point]
    head = words[words.index("of") - 1] if "of" in words[1:] else words[-1]
    singular = head.removesuffix("s")
    if words[0] in AUXILIARY:
        return "yes_no"
    if words[0] == "when":
        return "date" if _HAPPENS_ONCE.intersection(terms(point)) else "text"
    if words[:2] in (["how", "many"], ["number", "of"]):
        return "number"
    if singular in _DATE:
        return "date"
    if singular in _MONEY or (len(words) <= 3 and len(needs_of(point).lines) == 1 and "share" not in point):
        return "money"
    is_bare = len(words) <= 3 and not _is_a_question(point)
    topics = [each for each in topics_in(point) if each in _PRESENT_OR_ABSENT]
    is_only_the_topic = topics and set(terms(point)) - set(terms(" ".join(_CLAUSE))) <= set(terms(topics[0]))
    return "yes_no" if is_bare and is_only_the_topic else "text"


def _with_article(topic: str) -> str:
    if topic.split()[-1].lower() not in _CLAUSE:
        return f"a clause on {topic}"
    return topic if topic.endswith("s") else f"{'an' if topic[0].lower() in 'aeiou' else 'a'} {topic}"
