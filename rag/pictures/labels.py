"""How figures are numbered, in a caption and in a question."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A reader calls any of them a figure, so one kind may be asked for by another's word.
KINDS = {
    "figure": r"fig(?:ure|ura|uur|ur)?s?|abbildung(?:en)?|abb|afbeelding|rysunek|rys|рис(?:унок)?|図|图|圖",
    "chart": r"charts?|graphs?|graphique|gr[aá]fic[oa]|grafik|schaubild",
    "diagram": r"diagramm?e?s?|sch[eé]ma",
    "picture": r"pictures?|photo(?:graph)?s?|images?|illustrations?|plates?|bild|foto|imagen",
    "map": r"maps?",
    "exhibit": r"exhibits?",
    "table": r"tables?|tab|tabelle|tabla|tableau|表",
}
_NUMBER = r"(?:[A-Z]{1,2}[.-]?)?\d{1,3}(?:[.\-–]\d{1,3}){0,2}(?![\d%]|[.,]\d)|[IVX]{1,5}\b"
_WORD = "|".join(f"(?P<{kind}>{words})" for kind, words in KINDS.items())
_LABEL = re.compile(rf"(?<![A-Za-z])(?i:{_WORD})\.?\s{{0,2}}(?i:no\. ?|#)?(?P<number>{_NUMBER})")
_TYPED = re.compile(_LABEL.pattern, re.IGNORECASE)
_FURTHER = re.compile(rf"(?:, ?| ?& ?|,? (?:and|und|with|to|vs\.?) )({_NUMBER})")
_WITH_FURTHER = re.compile(rf"{_LABEL.pattern}(?:{_FURTHER.pattern}){{0,9}}", re.IGNORECASE)
# "The picture I sent", "the sales figures Q3"
_NO_NUMBER = re.compile(r"[ivx]{1,5}\b|I[ '’][a-z]|(?i:q[1-4]|h[12]|fy\d\d)\b")
_SEPARATOR = re.compile(r"\s{0,3}[:.|—–：-](?!\d)")
_LEADER = re.compile(r"(?:\. ?){5}|…{2}")


class Label(NamedTuple):
    kind: str
    number: str  # without what varies between a caption and a question: "A.1" is "A1", and "2-1" is "2.1"
    written: str


def labels_in(text: str) -> Iterator[Label]:
    """With the further numbers of "figures 2 and 3"."""
    for found in _TYPED.finditer(text):
        if _NO_NUMBER.match(text, found.start("number")):
            continue
        yield (label := _label(found))
        word, at = text[found.start() : found.start("number")], found.end()
        while further := _FURTHER.match(text, at):
            if " to " not in further[0]:
                yield Label(label.kind, _plain(further[1]), word + further[1])
            at = further.end()


def possible_captions(text: str) -> Iterator[Label]:
    """Only its page can tell, since a reading may have run a caption into the text beside it."""
    for found in _LABEL.finditer(text):
        if label := opening(text[found.start() : found.end() + 20]):
            yield label


def without_labels(text: str) -> str:
    return _WITH_FURTHER.sub(" ", text)


def opening(line: str) -> Label | None:
    """The label of a caption. A sentence goes on in small letters, as "Figure 2 shows" does."""
    found = _LABEL.match(line)
    if not found or line[0].islower() or _LEADER.search(line):
        return None
    rest = line[found.end() :]
    goes_on = rest.lstrip()[:1].islower() and not re.match(r"[a-h](?:[:.]| [A-Z]|$)", rest)
    return None if goes_on or rest.lstrip().startswith((",", ")", ";", "]")) else _label(found)


def is_titled(caption: str, label: Label) -> bool:
    """As "Figure 2: Sales" is, and "Exhibit 10.1" is not."""
    found = _SEPARATOR.match(caption, len(label.written))
    return bool(found and caption[found.end() :].strip())


def _label(found: re.Match[str]) -> Label:
    return Label(next(kind for kind in KINDS if found[kind]), _plain(found["number"]), found[0])


def _plain(number: str) -> str:
    return re.sub(r"(?<=[A-Z])\.", "", re.sub("[-–]", ".", number.upper()))
