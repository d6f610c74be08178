"""Finds the sentences of a text, in any script."""

import re

from rag.text.language import word_set

_CLOSERS = "\"'”’»›)\\]」』）》】*_"
_CITATIONS = r"(?: ?\[\d{1,3}(?:[,–-] ?\d{1,3})*\])*"
# Line breaks and the stops of most scripts always end a sentence. ASCII's stops have other uses.
_ENDING = re.compile(
    r"(?=[\n\r\u2028\u2029。！？｡؟۔।॥።։။.!?…])(?:[\n\r\u2028\u2029]"
    rf"|[。！？｡؟۔।॥።։။]+[{_CLOSERS}]*{_CITATIONS}"
    rf"|(?<![.!?…])(?P<stop>[.!?…]++)[{_CLOSERS}]*+{_CITATIONS}(?=\s|$)"
    r"|[!?](?=[\u3040-\u30ff\u4e00-\u9fff]))"
)
_NEXT_WORD = re.compile(r"[^\S\n]*[\"'“‘«¿¡(\[*_]*(\w*)")
_LAST_WORD = re.compile(r"[\w.'’&-]*")
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]")  # U.S, e.g, Ph.D
_CLAUSE_NUMBER = re.compile(
    r"\s*(?:[-•*#]+ )?[*_]*(?:(?:§|article|section|clause|item|part|note|table|figure|step|chapter)\s*)?"
    r"\(?(?:\d{1,3}[a-z]?|[ivx]{1,5}|[a-z])(?:\.\d{1,3})*",
    re.IGNORECASE,
)

_NEVER_LAST = word_set(
    "mr mrs ms messrs dr prof rev hon gen col capt lt sgt sen gov mt mme mlle sra hr vs v cf viz e.g i.e "
    "approx incl excl bzw z.b d.h vgl ggf"
)
_BEFORE_A_NUMBER = word_set(
    "no nos nr art arts sec secs para paras cl ch chap fig figs tab eq eqs vol p pp ref reg ca c abs "
    "rs tel ext est max min jan feb mar apr jun jul aug sep sept oct nov dec"
)
_SOMETIMES_LAST = word_set("inc ltd co corp bros jr sr st ave dept univ etc al")
# After "Inc." or "U.S.", only such a word shows that a new sentence has begun.
_OPENERS = word_set(
    "The This That These Those It Its They Their We Our He She You I A An In On At As For If But And "
    "However There When While Each All Such No Any After Before Since Both"
)
_LOOK_BACK = 40
# German ordinals, as in "am 8. April" and "im 19. Jahrhundert", and short forms, as in "1,5 Mio. Euro".
_ORDINAL = re.compile(
    r"\b(?:[AaIi]m|[Vv]om|[Zz]u[mr]|[Bb]eim|[Dd]e[mnrs]|[Dd]as|[Dd]ie|bis|ab|und|seit|(?:sein|ihr)e[mnrs]?)"
    r" \d{1,3}\.$"
)
_DAY = re.compile(r"(?<![\d.,])\d\d?\.$")
_GERMAN_MONTH = re.compile(r"(?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember)\b")
_SHORT_FORM = re.compile(r"\b(?:Mio|Mrd|Tsd|Bio|тыс|млн|млрд|долл|руб|inkl|zzgl|gem|bzgl)\.$")
_FOREIGN_OPENER = re.compile(
    r"(?:D(?:e[mnr]|ie|ies\w{0,2}|as|a[a-z]{2,4})|E[rs]|Ein\w{0,2}|Sie|Wir|I[mn]|A[mb]|Bei|Für|Mit|Nach|Zu[mr]?"
    r"|[А-Я][а-я]*)(?![\w-])"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, in order. Only white space lies outside them.

    Closing quotes and citation marks such as "[2]" that follow a stop belong to its sentence.
    """
    spans: list[tuple[int, int]] = []
    start = 0
    for ending in _ENDING.finditer(text):
        if ending["stop"] is None or _ends_sentence(text, start, ending):
            spans += trimmed(text, start, ending.end())
            start = ending.end()
    return spans + trimmed(text, start, len(text))


def whole_sentence_spans(text: str) -> list[tuple[int, int]]:
    """As `sentence_spans`, but not ended by other languages' ordinals and short forms.

    It is apart because stored passages were cut by the other, and would all have to be redone.
    """
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(text):
        first, last = spans[-1] if spans else (0, 0)
        tail = text[max(first, last - _LOOK_BACK) : last]
        is_open = _ORDINAL.search(tail) or _SHORT_FORM.search(tail)
        goes_on = is_open and not _FOREIGN_OPENER.match(text, start)
        if text[last:start] in (" ", "\u00a0") and (
            goes_on or (_DAY.search(tail) and _GERMAN_MONTH.match(text, start))
        ):
            spans[-1] = first, end
        else:
            spans.append((start, end))
    return spans


def trimmed(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The span without the white space around it, or nothing if it is blank."""
    part = text[start:end].lstrip()
    start = end - len(part)
    return [(start, start + len(part.rstrip()))] if part else []


def _ends_sentence(text: str, start: int, ending: re.Match[str]) -> bool:
    following = _matched(_NEXT_WORD.match(text, ending.end()), 1)
    stop = ending.start()
    if following[:1].islower() and following.islower():  # "iPhone" may open a sentence
        return False
    if ending["stop"] != "." or ending.end() > stop + 1:
        return True
    if stop - start < _LOOK_BACK and _CLAUSE_NUMBER.fullmatch(text, start, stop):
        return False
    word = _matched(_LAST_WORD.match(text[max(start, stop - _LOOK_BACK) : stop][::-1]), 0)[::-1]
    lowered = word.lower()
    if lowered in _NEVER_LAST and word != "ms" and not (word.isupper() and len(word) > 1):
        return False
    if lowered in _BEFORE_A_NUMBER and following[:1].isdigit():
        return False
    if lowered in _SOMETIMES_LAST or _DOTTED.fullmatch(word) or (len(word) == 1 and word.isupper()):
        is_initial = len(following) == 1 and text.startswith(".", ending.end() + 2)
        return following in _OPENERS and not is_initial
    return True


def _matched(match: re.Match[str] | None, group: int) -> str:
    return match[group] if match else ""
