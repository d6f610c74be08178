"""What a request spells out beside its kind: a length, a language, a type of file. And small talk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.retrieval.intents import LONGEST, SMALL_TALK, Intent, Intents
from rag.retrieval.moments import TIMES
from rag.retrieval.naming import named_pages
from rag.retrieval.provisions import references_in
from rag.text.language import foreign_language
from rag.tools.summaries.headings import NUMBER, number
from rag.types import Turn

BRIEF = 3  # sentences
WORDS_A_SENTENCE = 25
LOOKED_BACK = 40  # turns, for small talk
LONGEST_SMALL_TALK = 150  # characters, of a message and of its reply

_LANGUAGES = {"en": "English", "de": "German", "es": "Spanish", "fr": "French", "zh": "Chinese"}
_WISH = re.compile(
    rf"\b(?:(?:in|as|into|to) (?:about |at most |under )?|(?=(?:{NUMBER})[ -]|a (?:sentence|line)\b))"
    rf"(?P<count>{NUMBER}|a single|a few|a)[ -](?:short )?"
    r"(?P<unit>sentence|line|bullet point|bullet|point|word|paragraph)s?\b"
    r"|\bin (?P<language>english|german|spanish|french|italian|portuguese|dutch|polish|russian|arabic|hindi"
    r"|chinese|japanese|korean)\b"
    r"|\b(?P<brief>briefly|(?:in )?(?:brief|short)(?! me)|quick|concise|tl;? ?dr|kurz(?:en?)?|breve|bref)\b",
    re.IGNORECASE,
)
_CARDS = re.compile(
    rf"(?<![\w.])(?P<count>{NUMBER}) ?(?:[^\W\d_][\w&-]{{0,15}} ){{0,3}}?\w{{0,12}}"
    r"(?:cards?|questions?|karten|fragen|tarjetas|fichas|preguntas|fiches|cartes)\b",
    re.IGNORECASE,
)
# As the page's Study button, `rag cards` and `Footnote.cards` ask, so that no name is misread.
_CARDS_REQUEST = re.compile(r"(?:(?P<count>\d{1,9}) s|S)tudy cards(?: on: (?P<subject>.+))?", re.DOTALL)
_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]")
_PART = re.compile(
    r"\b(?:chapter|section|part|unit|week|lecture|lesson|module|slide|kapitel|capítulo|chapitre)s? "
    rf"(?:{NUMBER})\b|\w\.[a-z]{{2,4}}\b",
    re.IGNORECASE,
)
_FILE_TYPE = re.compile(r"\b(pdf|csv|docx|xlsx|pptx)s?\b", re.IGNORECASE)

# To hello, to thanks and to goodbye.
_REPLIES = {
    "en": ("Hello. Ask me anything about your documents.", "You're welcome.", "Goodbye."),
    "de": ("Hallo. Fragen Sie mich etwas zu Ihren Dokumenten.", "Gern geschehen.", "Auf Wiedersehen."),
    "es": ("Hola. Pregúnteme lo que quiera sobre sus documentos.", "De nada.", "Adiós."),
    "fr": ("Bonjour. Posez-moi une question sur vos documents.", "Avec plaisir.", "Au revoir."),
    "zh": ("你好。请就您的文档提问。", "不客气。", "再见。"),
}


@dataclass(frozen=True)
class SummaryWish:
    language: str | None = None  # None: that of the document
    sentences: int | None = None


def subject_of(text: str, intent: Intent) -> str | None:
    """None if a clause, a page or a name was missed, so that the request was not understood."""
    rest = text.replace(intent.subject, " ") if intent.subject else text
    if references_in(rest, is_question=True) or named_pages(rest) or TIMES.search(rest):
        return None
    if not intent.subject and intent.language != "de" and _NAME.search(_WISH.sub("", rest)):
        return None
    wishes = (wish for wish in _WISH.finditer(intent.subject) if wish.start() and wish[0].startswith("in "))
    return intent.subject[: next((wish.start() for wish in wishes), None)].rstrip(", ")


def summary_wish(text: str, subject: str, language: str) -> SummaryWish:
    """From the words around the subject, since "the brief" and "the 10 point plan" are no lengths."""
    before, _, after = text[:LONGEST].rpartition(subject) if subject else (text[:LONGEST], "", "")
    wishes = list(_WISH.finditer(f"{before}; {after}"))
    named = next((wish["language"].title() for wish in wishes if wish["language"]), None)
    counted = next((_length(wish) for wish in wishes if wish["count"]), None)
    return SummaryWish(
        named or _LANGUAGES.get(language) or foreign_language(text),
        counted or (BRIEF if any(wish["brief"] for wish in wishes) else None),
    )


def cards_wish(text: str, intent: Intent) -> tuple[str, int | None]:
    """What the cards are to be on, and how many. With the route chosen, any other text is the subject."""
    if asked := _CARDS_REQUEST.fullmatch(text):
        return asked["subject"] or "", int(asked["count"] or 0) or None
    if intent.kind != "cards":
        return text, None
    rest = text.replace(intent.subject, " ; ") if intent.subject else text
    counted = _CARDS.search(rest)
    missed = references_in(rest, is_question=True)  # better that than all of the document
    subject = intent.subject or (missed[0].written if missed else "")
    return subject, (number(counted["count"]) or None) if counted else None


def names_a_part(subject: str) -> bool:
    """As "chapter 9" does, which is no topic to search for."""
    return bool(references_in(subject, is_question=True) or named_pages(subject) or _PART.search(subject))


def counts_words(text: str) -> bool:
    """As "in two bullet points" does. Only a model can write to a measure, other than of one sentence."""
    wishes = (wish for wish in _WISH.finditer(text[:LONGEST]) if wish["count"])
    return any(wish["unit"].lower() not in ("sentence", "line") or _length(wish) > 1 for wish in wishes)


def file_type(text: str) -> str:
    """Empty unless it names one."""
    found = _FILE_TYPE.search(text)
    return found[1].lower() if found else ""


def reply_to(small_talk: Intent) -> str:
    return _REPLIES.get(small_talk.language, _REPLIES["en"])[SMALL_TALK.index(small_talk.kind)]


def without_small_talk(intents: Intents, history: Sequence[Turn]) -> list[Turn]:
    """A question after "Thanks" then follows on from the one before it."""
    dropped: set[int] = set()
    for place in range(max(0, len(history) - LOOKED_BACK), len(history)):
        said, replies = history[place], [x for x in history[place + 1 : place + 2] if x.role == "assistant"]
        is_short = all(len(each.content) <= LONGEST_SMALL_TALK for each in (said, *replies))
        if said.role == "user" and is_short and intents.of(said.content).kind in SMALL_TALK:
            dropped.update(range(place, place + 1 + len(replies)))
    return [turn for place, turn in enumerate(history) if place not in dropped]


def _length(wish: re.Match[str]) -> int:
    said, unit = wish["count"].lower(), wish["unit"].lower()
    if said == "a few":
        return 1 if unit == "word" else BRIEF
    count = 1 if said.startswith("a") else number(said)
    return max(1, {"word": count // WORDS_A_SENTENCE, "paragraph": 4 * count}.get(unit, count))
