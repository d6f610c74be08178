"""Recognises by wording alone a greeting, or a request for a summary, an outline, the list or a rework."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rag.tools.summaries.headings import NUMBER, number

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
    matching = (
        said for heard, said in _REPLIES.items() if re.fullmatch(f"(?:{heard}){_ADDRESS}", message, re.I)
    )
    return next(matching, None)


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
