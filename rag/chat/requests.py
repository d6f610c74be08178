"""Recognises by wording alone a greeting, or a request for a summary, outline, list, comparison or rework."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rag.retrieval.naming import find_named
from rag.text.keywords import terms
from rag.tools.summaries.headings import NUMBER, number
from storage.documents import DocumentRecord

LONGEST = 400  # characters
BRIEF = 3  # sentences
WORDS_A_SENTENCE = 25

# Not linear: it sees at most LONGEST characters.
_POLITE = re.compile(
    r"^(?:(?:please|now|ok(?:ay)?|(?:can|could|would|will) you|bitte|kannst du|können sie|por favor|puedes"
    r"|peux-tu|pouvez-vous),? |请你?|帮我)+"
    r"|(?:,? (?:please|for me|bitte|por favor|s['’]il (?:te|vous) plaît))+$",
    re.IGNORECASE,
)
_GIVE = (
    r"(?:(?:give|show|tell|write|make|provide|create|list|get)(?: me)? |(?:can|could) i (?:get|have|see) "
    r"|i(?: want| need|['’]d like| would like) |what(?: is| are| were|['’]s) )?(?:all )?(?:the |an? |its )?"
)
_OF = r"(?:(?::| of| in| from| for| on) (?P<subject>.+))?"
_SHORT = r"(?:(?P<brief>short|brief|quick|concise) )?"
_SUMMARIES = {
    "English": [
        r"(?P<brief>briefly )?(?:summari[sz]e|sum up|recap)(?::? (?P<subject>.+))?",
        r"sum (?P<subject>.+) up",
        rf"{_GIVE}{_SHORT}(?:(?:full|detailed|general|high-level) )?"
        rf"(?:summary|summaries|overview|synopsis|gist|rundown|recap){_OF}",
        rf"{_GIVE}(?:key|main|most important) (?:points|takeaways|ideas|messages){_OF}",
        rf"{_GIVE}(?P<brief>tl;? ?dr){_OF}",
        r"what(?: is| are|['’]s) (?P<subject>.+?)(?: all| mainly)? about",
        r"tell me what (?P<subject>.+) (?:is|are) about",
        r"(?:tell me about|what(?: is|['’]s) in) (?P<subject>(?:this|these|my) \w+)",
    ],
    "German": [
        r"fass(?:e|en sie)?(?: mir)?(?: bitte)?(?: (?P<subject>.+?))??(?: bitte)?(?P<brief> kurz)? zusammen",
        r"(?:(?P<subject>.+) )?zusammenfassen",
        r"(?:(?:gib mir|schreibe?|erstelle?) )?(?:eine?n? )?(?P<brief>kurzen? )?(?:zusammenfassung|überblick)"
        r"(?: (?:von |über |zu )?(?P<subject>.+))?",
        r"worum geht(?: es|['’]?s)(?: hier| (?:in|im) (?P<subject>.+))?",
    ],
    "Spanish": [
        r"(?:resúmeme|resumir|resum[ea](?= (?:el|la|los|las|est[eao]s?) |.+\.\w+$))(?: (?P<subject>.+))?",
        r"(?:(?:dame|haz|hazme) )?(?:un )?(?P<brief>breve )?resumen(?: del? (?P<subject>.+))?",
        r"de qué (?:se )?tratan?(?: (?P<subject>.+))?",
    ],
    "French": [
        r"résume[rz]?(?:-moi)?(?: (?P<subject>.+))?",
        r"(?:(?:fais|faites|donne|donnez)(?:-moi)? )?(?:un )?(?P<brief>bref )?résumé"
        r"(?: d[eu]s? (?P<subject>.+))?",
        r"de quoi (?:parlent|parle|traite)(?: (?P<subject>.+))?",
    ],
    "Chinese": [
        r"(?:总结|總結|概括|概述)(?:一下)? ?(?P<subject>.+?)??(?:的(?:主要)?内容)?",
        r"(?P<subject>.+?)的?(?:摘要|主要内容是什么|(?:主要)?讲[了的]?是?什么)",
    ],
}
_PARTS = r"(?:main )?(?:chapters|sections|subsections|headings|(?:chapter|section) (?:titles|headings|names))"
_OUTLINES = [
    rf"{_GIVE}(?:list of (?:the )?)?(?:{_PARTS}|table of contents|outline|toc){_OF}",
    rf"(?:what|which|how many) {_PARTS} (?:are there(?: in (?P<subject>.+))?)",
    rf"(?:what|which|how many) {_PARTS} are in (?P<subject>.+)",
    rf"(?:what|which|how many) {_PARTS} does (?P<subject>.+) (?:have|contain)",
    r"outline (?P<subject>.+)",
    r"how is (?P<subject>(?:this|the) (?:document|file|report|book|paper)) (?:structured|organi[sz]ed)",
    r"(?:zeige? (?:mir )?)?(?:das |die )?(?:inhaltsverzeichnis|gliederung)(?: von (?P<subject>.+))?",
    r"welche (?:kapitel|abschnitte) (?:gibt es|hat (?P<subject>.+))",
    r"cuáles son (?:los capítulos|las secciones)(?: del? (?P<subject>.+))?",
    r"(?:quels sont les chapitres|table des matières)(?: d[eu] (?P<subject>.+))?",
    r"(?P<subject>.+?)??有哪些章节|目录",
]
_FILES = r"(?:documents|files|docs|uploads|(?P<kind>pdf|csv)(?:s| files| documents))"
_HERE = r"(?: (?:here|so far|in (?:this|the|my) (?:collection|library|index)))?"
_CATALOGS = [
    rf"(?:which|what|how many) {_FILES} (?:do (?:i|we|you) have(?: access to)?|can you (?:see|search|read)"
    rf"|(?:have|did) (?:i|we) (?:upload|add)(?:ed)?|(?:are|have been) (?:there|uploaded|indexed|loaded)"
    rf"|are(?= (?:here|in) ?)){_HERE}",
    rf"(?:list|show)(?: me)?(?: all)?(?: of)?(?: (?:the|my|our))?(?: uploaded)? {_FILES}(?: i have)?{_HERE}",
    r"what(?: is|['’]s) in (?:this|the|my) (?:collection|library)|what (?:have|did) i upload(?:ed)?",
    r"(?:welche|wie viele) (?:dokumente|dateien) (?:habe ich|gibt es)(?: hochgeladen)?",
    r"(?:qué|cuántos) (?:documentos|archivos) (?:tengo|hay)",
    r"(?:quels|combien de) (?:documents|fichiers) (?:ai-je|y a-t-il)|quels sont mes (?:documents|fichiers)",
    r"我?有哪些(?:文档|文件)",
]
_WISH = re.compile(
    rf",? (?:(?:in|as|into) (?:about |at most |under )?(?:(?P<count>{NUMBER}|a single|a few|a) )?(?:short )?"
    r"(?P<unit>sentence|line|bullet point|bullet|point|word|paragraph)s?|(?P<brief>briefly|in brief|in short)"
    r"|in (?P<language>english|german|spanish|french|italian|portuguese|dutch|polish|russian|arabic|hindi"
    r"|chinese|japanese|korean)|in detail|for me)$",
    re.IGNORECASE,
)

_LANGUAGES = (
    "english|german|french|spanish|italian|portuguese|dutch|swedish|danish|norwegian|finnish|polish|czech|"
    "greek|turkish|russian|ukrainian|arabic|hebrew|hindi|chinese|mandarin|japanese|korean|vietnamese|"
    "indonesian|deutsch|englisch|español|inglés|français|anglais|italiano"
)
_FORMS = {
    "shorter": r"short(?:er|en)?|brief(?:er|ly)?|more (?:concise(?:ly)?|briefly)|too long|kürzer|más corto"
    r"|plus court|(?:in|as) (?:one|a single|1) (?:sentence|line)",
    "table": r"(?:(?:in|into|as|als) )?(?:a )?(?:table|tabelle)(?: form(?:at)?)?",
    "list": r"(?:(?:in|into|as|als) )?(?:a )?(?:(?:bullet(?:ed)? |numbered )?liste?|bullets|bullet points)",
    "other": rf"(?:in|into|to|auf|en) (?:{_LANGUAGES})|simpler|simplify|more (?:simply|formal(?:ly)?)|longer"
    r"|rephrase|reword|in (?:plain|simple|simpler) (?:english|words|terms|language)|as an e-?mail"
    r"|(?:in|into|as) (?:(?:under|at most|about|just) )?(?:a few|an?|one|two|three|four|five|six|ten|\d+) "
    r"(?:(?:short|brief) )?(?:sentence|word|line|paragraph|bullet point|bullet|point|step)s?",
}
_FILLER = (
    r"(?:please|bitte|now|and|ok(?:ay)?|can you|could you|make|put|say|turn|give|show|write|rewrite|explain"
    r"|translate|format|restate|answer|me|it|that|this|the (?:last )?answer|again|a bit|much|even)"
)
_REWORK = re.compile(
    rf"(?:{_FILLER}[ ,]+)*(?:{'|'.join(f'(?P<{name}>{form})' for name, form in _FORMS.items())})"
    rf"(?:[ ,]+{_FILLER})*[ .!?]*",
    re.IGNORECASE,
)
_ADDRESS = r"(?:[ ,]+(?:there|footnote|a lot|so much|very much|again))*[\s!.,?:)]*"
_REPLIES = {
    r"hi|hello|hey|good (?:morning|afternoon|evening)|(?:hi|hello|hey)?[ ,!]*how are you": (
        "Hello. Ask me anything about your documents."
    ),
    r"(?:(?:ok(?:ay)?|great|perfect)[ ,.!]*)?(?:thanks|thank you|cheers)": "You're welcome.",
    r"bye|goodbye": "Goodbye.",
    r"hallo|guten (?:tag|morgen|abend)": "Hallo. Fragen Sie mich etwas zu Ihren Dokumenten.",
    r"danke(?: schön)?|vielen dank": "Gern geschehen.",
    r"¡?hola|buenos días|buenas tardes": "Hola. Pregúnteme lo que quiera sobre sus documentos.",
    r"(?:muchas )?gracias": "De nada.",
    r"bonjour|salut": "Bonjour. Posez-moi une question sur vos documents.",
    r"merci(?: beaucoup)?": "Avec plaisir.",
}


@dataclass(frozen=True)
class SubjectRequest:
    subject: str = ""  # the words that say what to summarise, if any do
    language: str | None = None  # None: that of the document
    sentences: int | None = None  # the length that was asked for


def summary_request(question: str) -> SubjectRequest | None:
    text, language, sentences = _bare(question), None, None
    while wish := _WISH.search(text):
        text = text[: wish.start()]
        language = language or (wish["language"] or "").title()
        sentences = sentences or _length(wish)
    for asked_in, patterns in _SUMMARIES.items():
        if (said := _match(patterns, text)) is not None:
            usual = BRIEF if said.get("brief") else None
            return SubjectRequest(said.get("subject", ""), language or asked_in, sentences or usual)
    return None


def outline_request(question: str) -> SubjectRequest | None:
    said = _match(_OUTLINES, _bare(question))
    return None if said is None else SubjectRequest(said.get("subject", ""))


def catalog_request(question: str) -> SubjectRequest | None:
    """Its subject is a file type, if it asks for one."""
    said = _match(_CATALOGS, _bare(question))
    return None if said is None else SubjectRequest(said.get("kind", "").lower())


def rework_request(question: str) -> str | None:
    """The form that is asked for: "shorter", "table", "list" or "other"."""
    request = _REWORK.fullmatch(question)
    return request.lastgroup if request else None


def greeting_for(message: str) -> str | None:
    for heard, said in _REPLIES.items() if len(message) <= LONGEST else ():
        # Not linear: it sees at most LONGEST characters.
        if re.fullmatch(f"(?:{heard}){_ADDRESS}", message, re.I):
            return said
    return None


def _bare(question: str) -> str:
    text = "" if len(question) > LONGEST else " ".join(question.split())
    return _POLITE.sub("", text.lstrip("¿¡").rstrip("?.!:。？！ "))


def _match(patterns: Iterable[str], text: str) -> dict[str, str] | None:
    for pattern in patterns:
        # Not linear: they see at most LONGEST characters.
        if found := re.fullmatch(pattern, text, re.IGNORECASE):
            return {name: words.strip() for name, words in found.groupdict().items() if words}
    return None


def _length(wish: re.Match[str]) -> int | None:
    if not wish["count"]:
        return BRIEF if wish["brief"] else None
    said, unit = wish["count"].lower(), wish["unit"].lower()
    if said == "a few":
        return 1 if unit == "word" else BRIEF
    count = 1 if said.startswith("a") else number(said)
    return max(1, {"word": count // WORDS_A_SENTENCE, "paragraph": 4 * count}.get(unit, count))


MOST_TOPICS = 4
MOST_GAPS = 20  # words such as "in", from the end, that are tried as the start of the documents' names
FEW_DOCUMENTS = 12  # among so few, "Compare the notice periods" can only mean all of them

_KINDS = (
    r"(?:document|file|contract|agreement|lease|nda|report|paper|polic(?:y|ie)|offer|proposal|quote|bid"
    r"|filing|letter|invoice|cv|stud(?:y|ie)|article|version|draft|manual)"
)
_THEM = (
    rf"(?:(?:each|every) (?:one )?(?:of (?:the|these|my|our) )?(?:\w+ )?{_KINDS}s?"
    rf"|(?:(?:all|both) (?:of )?)?(?:the |these |those |my |our )?(?:\w+ )?{_KINDS}s|all of them|them all)"
)
_WHERE = re.compile(r" (?:in|across|between|among|of|for|under|from) ", re.IGNORECASE)
_LEADS = re.compile(
    r"(?:(?:please|can you|could you) )*(?:compare|contrast|(?:make|give me) a (?:table|comparison) of"
    r"|what(?: is|'s| are) the differences? (?:in|between|of)"
    r"|how do(?:es)?(?=.* (?:differ|compare|vary)\b))\s+",
    re.IGNORECASE,
)
_ASKS = re.compile(r"(?:what|which|who)(?: is| are| was| were|'s)\s+|(?:list|show|give)(?: me)?\s+", re.I)
_DOCUMENTS_FIRST = re.compile(
    rf"(?P<where>{_THEM}|.+ and .{{1,300}}?) (?:on|by|regarding|in terms of|with (?:respect|regard) to)"
    r" (?P<topic>.+)",
    re.I,
)
_DIFFER = re.compile(r" (?:differ|compare|vary)\b", re.IGNORECASE)
_AND = re.compile(r",? (?:and|vs\.?|versus|with) |, ", re.IGNORECASE)
_ARTICLE = re.compile(r"^(?:the|their|its) ", re.IGNORECASE)


@dataclass(frozen=True)
class ComparisonRequest:
    topics: list[str]  # empty if the request gives none
    documents: list[DocumentRecord]


def read_comparison(
    question: str, scope: Sequence[DocumentRecord], is_chosen: bool
) -> ComparisonRequest | None:
    text = " ".join(question.split()).rstrip("?.! ")
    if not is_chosen and (len(scope) < 2 or len(text) > 300):
        return None
    if lead := _LEADS.match(text):
        text = _DIFFER.sub("", text[lead.end() :])
        if (first := _DOCUMENTS_FIRST.fullmatch(text)) and (documents := _documents(first["where"], scope)):
            return ComparisonRequest(_topics(first["topic"]), documents)
    for gap in reversed(list(_WHERE.finditer(text))[-MOST_GAPS:]):
        topic, where = text[: gap.start()], text[gap.end() :]
        if (lead or is_chosen or _is_each_of_them(where, scope)) and (documents := _documents(where, scope)):
            return ComparisonRequest(_topics(topic), documents)
    if lead and (documents := _documents(text, scope)):
        return ComparisonRequest([], documents)
    is_plain = (
        re.search(r"(?i)\b(?:compare|contrast)\s+$", lead[0] if lead else "")
        and len(scope) <= FEW_DOCUMENTS
        and not re.search(r" (?:and|to|with|vs|versus)\b|\d", text)
    )
    return ComparisonRequest(_topics(text), list(scope)) if is_chosen or is_plain else None


def _is_each_of_them(words: str, scope: Sequence[DocumentRecord]) -> bool:
    """In "the fee for each invoice", the invoices need not be the documents."""
    if not re.fullmatch(rf"(?=each|every){_THEM}", words, re.IGNORECASE):
        return False
    kind = words.split()[-1].lower().removesuffix("s")
    is_said = " of " in words or kind in ("document", "file")
    return (
        is_said
        or sum(kind in record.name.lower() for record in scope) > 1
        or (kind in ("contract", "agreement") and len(scope) <= FEW_DOCUMENTS)
    )


def _documents(words: str, scope: Sequence[DocumentRecord]) -> list[DocumentRecord]:
    if re.fullmatch(_THEM, words, re.IGNORECASE):
        return list(scope)
    names = dict(enumerate(record.name for record in scope))
    named = [_places_of(piece, names) for piece in _AND.split(words)]
    places = {place for each in named if len(each) == 1 for place in each}
    return [scope[place] for place in sorted(places)] if len(places) == len(named) > 1 else []


def _places_of(words: str, names: dict[int, str]) -> frozenset[int]:
    """A whole name, with or without its folder and ending, before one that shares a word."""
    wanted = words.strip("\"“”'`").casefold()
    paths = ((place, PurePosixPath(name.casefold())) for place, name in names.items())
    exact = frozenset(place for place, path in paths if wanted in (str(path), path.name, path.stem))
    return exact or (named.contents if (named := find_named(words, names)) else exact)


def _topics(words: str) -> list[str]:
    if asks := _ASKS.match(words):
        words = words[asks.end() :]
    topics = [_ARTICLE.sub("", topic) for topic in _AND.split(words) if terms(topic)]
    return topics if len(topics) <= MOST_TOPICS else [words]
