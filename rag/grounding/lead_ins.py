"""What a heading, a label or a lead-in asserts itself, and what it adds to the lines below it."""

import re
from collections.abc import Sequence

from rag.grounding import grammar
from rag.grounding.grammar import bare, is_sentence, uncapitalised
from rag.grounding.questions import yes_or_no
from rag.grounding.rows import PERIOD, unit_in
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, content_stems, tokens

# Words of titles that would fit any text.
_GENERAL = word_set(
    "summary overview key main major important point points highlights takeaways details detail note notes "
    "answer short brief conclusion background introduction context findings result results analysis terms "
    "figures facts numbers comparison breakdown calculation working example examples explanation bottom "
    "line other additional step steps list table quick tl dr caveat caveats source sources q "
    "several few some reasons ways options things factors differences"
)
# Words that make a few others an assertion.
TELLING = word_set(
    "no not never only without up down higher lower rose fell grew increased decreased declined dropped "
    "improved allowed permitted prohibited forbidden required excluded included covered"
)
_PARTIES = word_set("landlord tenant lessor lessee buyer seller supplier customer employer employee")
_GENRE = (
    r"(?:notes?|memo(?:randum)?|draft|brief(?:ing)?|summary|overview|review|update|agenda|minutes|meeting"
    r"|comparison|analysis|recap|talking points|handout|cheat sheet|checklist)"
)
_OWN_TITLE = re.compile(
    rf"(?:\w{{1,20}} ){{0,2}}(?:{_GENRE}|report)(?::| [-–—]| (?:for|to|from|on|of|about|re)\b)"
    rf"|.{{0,80}} {_GENRE}$",
    re.IGNORECASE,
)
_OCCASION = re.compile(r"\b(?:for|to|from|meeting|call|draft)\b", re.IGNORECASE)
_AMOUNT = re.compile(r"[$€£¥] ?\d|\d ?(?:%|percent|[mb]illion|days|weeks|months|years)|\d,\d{3}")
_PRESENTS = re.compile(r"(?:here|below)(?: is| are|['’]s) ", re.IGNORECASE)
_AS_FOLLOWS = re.compile(r",? (?:as follows|(?:as )?(?:shown|listed|set out) below|below)$")
_POINTER = re.compile(r"\b(?:the following|these)\b", re.IGNORECASE)
_LABEL = re.compile(r"([^:：]{1,80}+)(?:: |：)(?=\S)")
_COUNT = re.compile(r"\b(?:two|three|four|five|six|seven|eight|nine|ten|several)\b", re.IGNORECASE)
_TWO_SIDES = re.compile(r" (?:vs\.?|versus|and) ")
_OPEN_ENDS = grammar.PREPOSITIONS | grammar.CONJUNCTIONS | grammar.PRONOUNS | word_set("including not be")
_LONGEST_LABEL = 8  # words
_LONGEST_TITLE = 14  # a longer line has a verb, though we may not know it


def label_of(text: str) -> tuple[str, str]:
    """ "Rent: $2,400" gives both parts. Without a label, the first is empty."""
    found = _LABEL.match(text)
    if not found or len(found[1].split()) > _LONGEST_LABEL or is_sentence(found[1]):
        return "", text
    return found[1], text[found.end() :]


def has_amount(text: str) -> bool:
    return bool(_AMOUNT.search(text))


def is_general(title: str) -> bool:
    words = tokens(title)
    own = [word for word in words if word not in FUNCTION_WORDS and not re.fullmatch(r"\d", word)]
    return bool(own) and _GENERAL.issuperset(own)


def names_the_text(title: str) -> bool:
    """As "Notes for Friday's meeting" does, and "Reasons for a refund" does not."""
    return bool(_OWN_TITLE.match(title))


def takes_a_side(title: str) -> bool:
    """It has a party, or a word such as "not", on which the lines below depend."""
    return not (TELLING | _PARTIES).isdisjoint(tokens(title))


def period_of(title: str) -> str:
    """That a text's own title gives to its facts. The date of a meeting is none."""
    periods = PERIOD.findall(title)
    return periods[0] if len(periods) == 1 and not _OCCASION.search(title) else ""


def labelled(label: str, text: str) -> str:
    return f"{label} {text[0].lower()}{text[1:]}" if grammar.is_predicate(text) else f"{label}: {text}"


def titled(titles: Sequence[str], claim: str) -> str:
    """With the titles that add something, outermost first."""
    for written in reversed(titles):
        title = unit_in(written)[0]
        if is_general(title) or set(content_stems(tokens(title))) <= set(content_stems(tokens(claim))):
            continue
        if _TWO_SIDES.search(title) and not set(tokens(title)).isdisjoint(tokens(names_in(claim))):
            # "Acme and Borax" above "Acme"
            continue
        if PERIOD.search(claim) and PERIOD.search(title):  # its own period stands
            title = names_in(title)
        claim = labelled(title, claim) if title else claim
    return claim


def names_in(text: str) -> str:
    """Its first name, which is likely what it is about."""
    words, name = PERIOD.sub(",", text).split(), list[str]()
    for word in words:
        is_name = word[:1].isalnum() and not word.islower() and any(map(str.isupper, word))
        is_name = (
            is_name and bare(word) not in FUNCTION_WORDS | _GENERAL | {"yes", "no"} and not _COUNT.match(word)
        )
        if is_name or (name and word == "&"):
            name.append(re.sub(r"['’]s$", "", word.strip(",:;")))
        if name and (word[-1] in ",:;" or name[-1] != word or not (is_name or word == "&")):
            break
    return " ".join(name)


class LeadIn:
    """A line that others stand under."""

    def __init__(self, text: str, is_heading: bool = False) -> None:
        self.caption = text
        text = text.rstrip(":： ")
        presents = _PRESENTS.match(text)
        self._text = _AS_FOLLOWS.sub("", text[presents.end() :] if presents else text)
        # A heading's capitals hide its verb.
        self._read = self._text.capitalize() if is_heading and self._text.istitle() else self._text
        words = label_of(self._read)[1].split() or [""]
        last = bare(words[-1])
        is_verb = grammar.is_auxiliary(last) or grammar.verb_place(words) == len(words) - 1
        # "The Tenant repairs", as against "Tenant repairs".
        is_verb = is_verb or (
            len(words) == 3 and words[0] == "The" and words[1].istitle() and last.endswith("s")
        )
        self._is_open = last in _OPEN_ENDS or is_verb
        self._is_clause = not presents and (is_sentence(" ".join(words)) or len(words) > _LONGEST_TITLE)
        self._is_vague = is_general(" ".join(words[(grammar.verb_place(words) or 0) + 1 :]))
        self._is_condition = last in grammar.CONJUNCTIONS or bool(
            re.search(r"\bif\b", text) and _POINTER.search(text)
        )
        self._points_on = bool(_POINTER.search(text)) or (self._text != text and f"{self._text}," not in text)
        self._has_these = "these" in tokens(text)
        self._ends_telling = last in TELLING - {"not", "only", "included"}

    @property
    def claim(self) -> str:
        """What it asserts without the lines below, if anything."""
        text = self._text
        if self._is_open and not self._ends_telling:
            # "Sales rose 5%, driven by" asserts its first part.
            first = text.rpartition(", ")[0]
            return f"{first}." if has_amount(first) and is_sentence(first) else ""
        if has_amount(text):
            return f"{text}."
        first, _, last = text.rpartition(", and ")
        if _POINTER.search(last) and is_sentence(first):  # "It is due, and these rules apply"
            return f"{first}."
        return f"{text.rstrip('.')}." if self._is_clause and not (self._points_on or self._is_vague) else ""

    @property
    def title(self) -> str:
        """For a line that is a sentence by itself. Of a clause, that is only whom and when it is about."""
        is_phrase = not (self._is_clause or self._is_open or has_amount(self._text))
        if is_phrase and len(unit_in(self._text)[0].split()) <= _LONGEST_LABEL:
            return self._text
        periods = PERIOD.findall(self._text)
        name = names_in(self._read)
        name = (
            "" if f"the {name} ".lower() in self._read.lower() and " " not in name else name
        )  # "The Tenant" is no topic
        return ": ".join(filter(None, [name, *(periods if len(periods) == 1 else [])]))

    def takes(self, item: str) -> bool:
        """Whether the item is read as a part of it."""
        if self._is_condition or (self._is_open and item[:1].islower()):
            return True
        label, value = label_of(item)
        # A long line with a stop may have a verb that we do not know, or be an instruction.
        is_long = not label and item.endswith(".") and len(item.split()) > _LONGEST_LABEL
        return not (is_sentence(value) or (is_long and self._is_clause and (self.claim or self._has_these)))

    def completed(self, item: str) -> str:
        text, item = yes_or_no(self._text)[1].rstrip("."), re.sub(r"[;,]? (?:and|or)$|[;,]$", "", item)
        label, value = label_of(item)
        if self._is_open and not label:
            return f"{text} {uncapitalised(item)}"
        if self._is_clause and (pointer := _POINTER.search(text)):
            before, after = text[: pointer.start()], text[pointer.end() :].split()
            if self._is_condition:
                return f"{text[: text.rfind(' if ')]} if {uncapitalised(item)}"
            # The item takes the place of "these agreements".
            ends = (at for at, word in enumerate(after) if word in _OPEN_ENDS)
            verb = grammar.verb_place(["these", *after]) if not is_sentence(before) else None
            rest = after[verb - 1 if verb else next(ends, len(after)) :]
            before = re.sub(r"(?:\bdo )?(?:(?:any|one|all|each) of )?$", "", before)
            filled = " ".join([f"{before}{uncapitalised(label or item).rstrip('.')}", *rest])
            return f"{filled}: {value}" if label else filled
        if not self._is_clause:
            return titled([text], item)
        if label and self.claim:
            return titled([self.title], item)
        return f"{text}, including {uncapitalised(item)}" if _COUNT.search(text) else f"{text}: {item}"
