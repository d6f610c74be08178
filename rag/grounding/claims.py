"""What a sentence asserts, if anything, once its asides are left out."""

import re
from collections.abc import Sequence
from itertools import islice

from rag.grounding.grammar import is_sentence
from rag.text.language import REFUSALS
from rag.text.words import tokens
from rag.types import Sentence


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_SOURCE = (
    r"(?:(?:the|these|this|those|your|my|both) )?(?:(?:provided|given|available|above|supplied|uploaded"
    r"|retrieved|attached|cited) )*(?:documents?|sources?|passages?|context|texts?|excerpts?|articles?"
    r"|information|files?|filings?|reports?|notes|slides)(?: \d{1,2}(?:(?:,| and|, and) \d{1,2})*\b)?"
    r"(?: (?:provided|given|above|you (?:provided|shared|gave me)))?"
)
# A place in a document.
_PLACE = (
    r"(?:the|its) (?:[a-z]++ ){0,3}?"
    r"(?:statements?(?: of (?:cash flows|[a-z]++))?|balance sheets?|table|section)"
)
_MARKUP = re.compile(
    r" ?(?<![A-Za-z_])\[\d{1,3}(?:[,–-] ?\d{1,3})*\]|\[\d{1,3}\](?=[.,;]?(?:\s|\[|$))|\*+|`+|__"
    r"|^\s*(?:[-•+>]|#{1,6}|\d{1,2}[.)])\s+"
)
_SHOWN = r"(?:stated|mentioned|described|noted|shown|reported|listed|found|taken)"
_SAYS = r"(?:also )?(?:say|state|mention|note|indicate|show|explain|report)s?"
_ATTRIBUTION = _pattern(
    rf"^(?:(?:according to|based on|as {_SHOWN} in) (?:{_SOURCE}|{_PLACE})(?:[,:]|(?= the ))"
    rf"|(?:in|from|per) {_SOURCE},|{_SOURCE} {_SAYS}(?: that\b|:)"
    r"|(?:sure|certainly|of course|in summary|in short|in conclusion|to summari[sz]e|answer|(?-i:A))[,:!])\s*"
    rf"|,? \(?(?:according to|(?:as |(?<=, )){_SHOWN} [io]n) (?:{_SOURCE}|{_PLACE})\)?(?=[.,]|$| as )"
)
_REPORTED = _pattern(rf"{_SOURCE} {_SAYS} ")
_PLEASANTRY = _pattern(
    r"(?:(?:hi|hello|hey|good (?:morning|afternoon|evening|luck|question)|great question|sure"
    r"|certainly|of course|okay|ok|thanks|thank you|you(?:'re| are) (?:very )?welcome|no problem|goodbye|bye"
    r"|sorry|my pleasure|have a (?:nice|good|great) day|(?:best|kind) regards|sincerely"
    r"|hallo|danke|hola|gracias|bonjour|merci|привет|спасибо|你好|谢谢|こんにちは|مرحبا)"
    r"(?: there| again| very much| so much| for \w+(?: \w+)?)?\W*)+"
    r"|dear [^,]{1,40}+,|see (?:above|below)\.?|(?:it|that) depends(?: on wh[^,;\d]{1,40}+|\.)"
    r"|(?:this|that|these|it|they|(?:the|this|these|both|all) (?:figure|number|amount)s?)"
    rf" (?:is|are|comes?|can be)(?: {_SHOWN})? (?:[io]n|from) (?:{_SOURCE}|{_PLACE})\.?"
)
_REMARK = _pattern(
    r"(?:(?:i )?hope (?:this|that)|(?:please )?(?:let me know|feel free to)|(?:happy|glad) to help"
    r"|if you (?:have|need|want|would like) (?:any )?(?:more|other|further|additional)\b.*"
    r"(?:ask|let me know|help)|i(?:'m| am|'d be| would be) (?:happy|glad|here|ready) to"
    r"|i (?:can|will|could) (?:help|answer|assist)|i apologi[sz]e|you (?:just |previously )?asked"
    r"|your (?:first|last|previous|earlier) (?:question|message)|ask me\b|as an ai\b"
    r"|here(?: is| are|'s) (?:an? |the )?(?:\w++ )?"
    r"(?:summary|overview|breakdown|comparison|list|table)\b\D*$)"
)
_TELL = r"(?:say|state|mention|specify|address|discuss|indicate|describe|explain)"
_HOLD = r"(?:contain|provide|include|give|cover|answer|list|offer)"
_NOT = r"(?:do|does|did)(?: not|n't) (?:\w+ly )?"
_DOCUMENT = (
    r"(?:the|this|your) (?:[\w&/'-]++ ){0,5}?"
    r"(?:agreement|contract|lease|paper|manual|policy|e?mail|note|report|filing|slide|deck|guide|handbook"
    r"|document|article|release|thread|letter|10-[KQ])s?"
)
_SILENCE = _pattern(
    r"(?:(?:unfortunately|however|sorry|i(?:'m| am) (?:sorry|afraid))[, ]+(?:but )?)?(?:"
    r"i(?: can(?:not|'t)| could(?: not|n't)| do(?: not|n't)| did(?: not|n't)"
    r"|(?: am|'m| was) (?:unable|not able) to)"
    r" (?:find|see|know|answer|tell|say|determine|have|locate|provide|confirm)|i found no|unable to answer"
    rf"|{_SOURCE} {_NOT}{_HOLD}|(?P<who>{_SOURCE}|{_DOCUMENT}) (?:{_NOT}"
    rf"(?:{_TELL}|refer to|talk about|deal with)"
    r"|(?:is|are) silent|(?:says?|contains?|gives?|makes?|provides?)"
    r" (?:nothing|no (?:information|mention|details?)))"
    rf"|none of {_SOURCE} (?:{_TELL}|{_HOLD})|there is (?:no|not enough) (?:\w+ )?(?:information|mention)\b"
    rf"|[^,;]{{0,120}} (?:is|are)(?: not|n't) (?:\w+ly )?(?:mentioned|stated|specified|found|given|provided)"
    rf" in {_SOURCE}|(?:the|this|that) (?:answer|information) is(?: not|n't) (?:available )?in {_SOURCE}"
    rf"|[^,;]{{0,60}} can(?:not|'t) be (?:answered|determined) (?:from|with|using|based on) {_SOURCE}"
    r"|not found\W*$|not enough information\b"
    r"|no information is (?:given|provided|available)\b|i(?:'m| am) not sure\b)"
)
_GOES_ON = _pattern(
    r"(?:(?:[,;:]| [-–—]) (?:and )?(?:but|however|although|though|yet|so|therefore|thus|hence|because|since"
    r"|(?:which|this|that) means|meaning)(?: that)?,?|[;:]| [-–—]) (?=\w)|—(?=\w)"
    r"|(?: but| so|, and) (?=(?:the|it|they|you) )|, nor (?P<nor>does it|do they|did it) "
)
# Of a silence, those that deny a whole topic, as "does not say when" does not.
_NOT_A_WORD = _pattern(
    r"(?:(?:not|n't) (?:mention|discuss|address|refer to|talk about|deal with"
    r"|(?:say|contain|include) anything (?:about|on))|silent (?:on|about|as to)|nothing (?:about|on)"
    r"|no mention of) (?:any(?:thing about)? )?(?!wh(?:o|at|en|ere|ich|y|ether)\b|how\b|if\b)"
)
_QUESTION = re.compile(r"[?？؟][)\s]*$")
_MOST_ASIDES = 8  # before a claim: a sentence with more is a model repeating itself


def claim_in(sentence: str, asides: int = _MOST_ASIDES) -> str | None:
    """The assertion without marks, Markdown and "According to the document"; None if there is none."""
    text = " ".join(_MARKUP.sub("", sentence).replace("’", "'").split())
    if len(text) < 100 and _PLEASANTRY.fullmatch(text):
        return None
    text = _ATTRIBUTION.sub("", _ATTRIBUTION.sub("", text)).strip()
    if not tokens(text) or _QUESTION.search(text) or text in REFUSALS:
        return None
    if asides and (aside := _SILENCE.match(text) or _REMARK.match(text)):
        if not (rest := _GOES_ON.search(text, aside.end())):
            return None
        denied = "The document does not " if rest["nor"] else ""
        return claim_in(denied + text[rest.end() :], asides - 1)
    for joint in islice(_GOES_ON.finditer(text), asides):
        if ":" not in joint[0] and _SILENCE.match(
            text, joint.end()
        ):  # "It is due, but the lease does not say when."
            more = claim_in(text[joint.end() :], asides - 1)
            text = text[: joint.start()] + (f"; {more}" if more else ".")
            break
    if reported := _REPORTED.match(text):
        said = text[reported.end() :]
        return said if is_sentence(said) else f"There is {said}" if said.startswith(("a ", "an ")) else text
    return text


def admits_silence(sentence: str) -> bool:
    """Whether it opens by saying that the sources, or the model, cannot tell."""
    return sentence in REFUSALS or bool(_silence(sentence))


def unmentioned(sentence: str) -> tuple[str, str] | None:
    """ "The lease" and "dogs", for "The lease does not mention dogs"."""
    found = _silence(sentence)
    if not (found and found["who"]):
        return None
    rest = _GOES_ON.search(found.string, found.end())
    clause = _MARKUP.sub("", found.string[found.end("who") : rest.start() if rest else None])
    denial = _NOT_A_WORD.search(clause, 0, 60)
    topic = clause[denial.end() :].strip(" .").removesuffix(" at all") if denial else ""
    return (found["who"], topic) if topic else None


def _silence(sentence: str) -> re.Match[str] | None:
    return _SILENCE.match(_ATTRIBUTION.sub("", sentence.replace("’", "'")))


def declines(sentences: Sequence[Sentence]) -> bool:
    """It opens by saying that the sources cannot tell, and cites none of them."""
    if any(sentence.citations for sentence in sentences):
        return False
    return any(each.verdict == "no_claim" and admits_silence(each.text) for each in sentences[:2])
