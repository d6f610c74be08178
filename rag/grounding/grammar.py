"""Just enough English syntax to tell a sentence from a phrase, and to find where its verb stands."""

import re
from collections.abc import Sequence

from rag.text.language import is_english, word_set
from rag.text.units import CARDINALS
from rag.text.words import tokens

BE = word_set("is are was were am")
AUXILIARIES = BE | word_set(
    "has have had do does did will would can cannot could may might must shall should"
)
PREPOSITIONS = word_set(
    "of to in on at by for from with as into about under over within after before between during per "
    "through until against without"
)
CONJUNCTIONS = word_set("if when unless that because where whether provided while")
DETERMINERS = word_set("the a an its their his her our your my all any each every no either both this these")
PRONOUNS = word_set("it he she they we you i there")
ASKING = word_set("who whom whose what which when where why how")
# Common verbs that are seldom nouns. Others are known by their ending and their place.
VERBS = word_set(
    "accept add agree allow apply approve become begin belong bring buy carry choose come consist contain "
    "continue cover decide depend describe differ earn employ exceed exclude expect expire explain fall "
    "follow get give go govern grow happen hold improve include involve keep lead leave let lose maintain "
    "make mean meet need occur operate owe own pay perform permit prohibit provide raise reach receive "
    "reduce remain renew require retain rise run say see sell send serve show spend stand stay sublet take "
    "tell terminate win write"
)
_PAST = word_set(
    "became began bought brought built came chose drove fell found gave got grew held kept led left "
    "lost made met paid ran rose said saw sent sold spent stood took told went won wrote "
    "been done given gone taken"
)
_NO_SUBJECT = PREPOSITIONS | DETERMINERS | word_set("and or not")
_RELATIVE = CONJUNCTIONS | word_set("which who whose")
_NO_VERB = _NO_SUBJECT | word_set("than but nor plus less minus up down off out only also half twice")
_OPENS_OBJECT = word_set("the an its their his her our your them")
_FOREIGN_SENTENCE = 5  # words; we cannot find its verb
_ASIDE = re.compile(r"\([^()]*+\)")


def bare(word: str) -> str:
    return word.strip(".,;:!?\"'“”()").lower().replace("’", "'")


def is_auxiliary(word: str) -> bool:
    return (bare(word) in AUXILIARIES and word != "May") or bare(word).endswith("n't")


def is_past(word: str) -> bool:
    return bare(word) in _PAST or (len(word) > 4 and bare(word).endswith("ed"))


def is_listed_verb(word: str) -> bool:
    word = bare(word)
    return not VERBS.isdisjoint(
        (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    )


def verb_place(words: Sequence[str]) -> int | None:
    """Of the main clause's verb, if a subject stands before it."""
    is_subordinate = False
    for at in range(1, len(words)):
        word, previous = words[at], bare(words[at - 1])
        following = bare(words[at + 1]) if at + 1 < len(words) else ""
        is_subordinate = bare(word) in _RELATIVE or (is_subordinate and not words[at - 1].endswith(","))
        if is_subordinate or not word.islower():
            continue
        if is_auxiliary(word) and previous != "to":
            return at
        if previous in _NO_SUBJECT - {"both", "each", "these", "this", "all"} or previous.endswith("'s"):
            continue
        if previous in PRONOUNS:
            return at
        if words[at - 1].endswith(",") or bare(word) in _NO_VERB or word.endswith(("ing", "ly")):
            continue
        has_object = following in _OPENS_OBJECT and word[-1].isalpha()
        may_have_object = following in ("a", "no", "any", "all") or _is_number(following)
        # "The term ends on", as against "Currency effects in"
        may_have_object |= words[0] == "The" and following in PREPOSITIONS - {"of"}
        agrees = word.endswith("s") != previous.endswith("s") and not _is_number(previous)
        if has_object or (may_have_object and agrees) or is_listed_verb(word):
            return at
        if is_past(word) and not (word == "ended" and previous.startswith(("year", "month"))):
            return at
    return None


def _is_number(word: str) -> bool:
    return word in CARDINALS or word.lstrip("$€£")[:1].isdigit()


def is_predicate(text: str) -> bool:
    """Such as "must pay" or "Repairs the roof"."""
    first, second = [*text.split(), "", ""][:2]
    return is_auxiliary(first) or (first.endswith("s") and (is_listed_verb(first) or second in _OPENS_OBJECT))


def is_sentence(text: str) -> bool:
    """As against "the roof", "Repairs the roof" or "is convicted of a crime", which need more words."""
    text = _ASIDE.sub("", text)
    if is_english(text.replace("non-", "")) is False:
        return len(tokens(text)) >= _FOREIGN_SENTENCE
    words = text.split()
    if not words or is_auxiliary(words[0]) or bare(words[0]) in ASKING - {"when", "where"}:
        return False
    if words[0].islower() and bare(words[0]) not in DETERMINERS | PRONOUNS and is_listed_verb(words[0]):
        return False
    return verb_place(words) is not None


def uncapitalised(text: str) -> str:
    """Only where the first word is surely no name."""
    first = bare(text.split(" ", 1)[0])
    is_plain = first in _NO_SUBJECT | PRONOUNS | AUXILIARIES | CONJUNCTIONS or is_listed_verb(first)
    is_plain = is_plain or first in CARDINALS
    return text[0].lower() + text[1:] if is_plain and text[1:2] == text[1:2].lower() else text
