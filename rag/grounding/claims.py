"""What a sentence of an answer asserts, if anything: alone, or together with its question."""

import re
from collections.abc import Sequence

from rag.grounding.evidence import ClaimSearch, EvidencePiece
from rag.text.language import REFUSALS, word_set
from rag.text.words import FUNCTION_WORDS, content_stems, tokens
from rag.types import Sentence


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_SOURCE = (
    r"(?:(?:the|these|this|those|your|my|both) )?(?:(?:provided|given|available|above|supplied|uploaded"
    r"|retrieved|attached|cited) )*(?:documents?|sources?|passages?|context|texts?|excerpts?|articles?"
    r"|information|files?)(?: \d{1,2}(?:(?:,| and|, and) \d{1,2})*\b)?(?: (?:provided|given|above|you "
    r"(?:provided|shared|gave me)))?"
)
_MARKUP = re.compile(
    r" ?(?<![A-Za-z_])\[\d{1,3}(?:[,–-] ?\d{1,3})*\]|\[\d{1,3}\](?=[.,;]?(?:\s|\[|$))|\*+|`+|__"
    r"|^\s*(?:[-•+>]|#{1,6}|\d{1,2}[.)])\s+"
)
_ATTRIBUTION = _pattern(
    rf"^(?:(?:according to|based on|as (?:stated|mentioned|described|noted|shown) in) {_SOURCE}"
    r"(?:[,:]|(?= the ))"
    rf"|(?:in|from|per) {_SOURCE},"
    rf"|{_SOURCE} (?:also )?(?:says?|states?|mentions?|notes?|indicates?|shows?|explains?|reports?)"
    r"(?: that\b|:)|(?:sure|certainly|of course|in summary|in short|in conclusion|to summari[sz]e"
    r"|answer)[,:!])\s*"
    rf"|,? \(?(?:according to|as (?:stated|mentioned|described|noted) in) {_SOURCE}\)?(?=[.,]|$)"
)
_PLEASANTRY = _pattern(
    r"(?:(?:hi|hello|hey|greetings|good (?:morning|afternoon|evening|luck|question)|great question|sure"
    r"|certainly|of course|okay|ok|thanks|thank you|you(?:'re| are) (?:very )?welcome|no problem|goodbye|bye"
    r"|sorry|my pleasure|enjoy|have a (?:nice|good|great) day|hallo|danke|hola|gracias|bonjour|merci|привет"
    r"|спасибо|你好|谢谢|こんにちは|مرحبا)(?: there| again| very much| so much| for \w+(?: \w+)?)?\W*)+"
)
_REMARK = _pattern(
    r"(?:(?:i )?hope (?:this|that)|(?:please )?(?:let me know|feel free to)|(?:happy|glad) to help"
    r"|if you (?:have|need|want|would like) (?:any )?(?:more|other|further|additional)\b.*"
    r"(?:ask|let me know|help)|i(?:'m| am|'d be| would be) (?:happy|glad|here|ready) to"
    r"|i (?:can|will|could) (?:help|answer|assist)|i apologi[sz]e|you (?:just |previously )?asked"
    r"|your (?:first|last|previous|earlier) (?:question|message)|ask me\b|as an ai\b)"
)
_TELL = (
    r"(?:say|state|mention|specify|contain|provide|include|give|address|discuss|cover|indicate|answer|describe"
    r"|explain|list|offer)"
)
_SILENCE = _pattern(
    r"(?:(?:unfortunately|however|sorry|i(?:'m| am) (?:sorry|afraid))[, ]+(?:but )?)?(?:"
    r"i(?: can(?:not|'t)| could(?: not|n't)| do(?: not|n't)| did(?: not|n't)"
    r"|(?: am|'m| was) (?:unable|not able) to)"
    r" (?:find|see|know|answer|tell|say|determine|have|locate|provide|confirm)|i found no|unable to answer"
    rf"|{_SOURCE} (?:do|does|did)(?: not|n't) (?:\w+ly )?{_TELL}|{_SOURCE} (?:is|are) silent"
    rf"|{_SOURCE} (?:says?|contains?|gives?|makes?|provides?) (?:nothing|no (?:information|mention|details?))"
    rf"|none of {_SOURCE} {_TELL}|there is (?:no|not enough) (?:\w+ )?(?:information|mention)\b"
    rf"|.{{0,120}} (?:is|are)(?: not|n't) (?:\w+ly )?(?:mentioned|stated|specified|found|given|provided)"
    rf" in {_SOURCE}|(?:the|this|that) (?:answer|information) is(?: not|n't) (?:available )?in {_SOURCE}"
    rf"|.{{0,60}} can(?:not|'t) be (?:answered|determined) (?:from|with|using|based on) {_SOURCE}"
    r"|not found\W*$|not enough information\b"
    r"|no information is (?:given|provided|available)\b|i(?:'m| am) not sure\b)"
)
_GOES_ON = _pattern(r"(?:[,;] (?:but|however|although|though|yet),?|;) (?=\w)")
_POINTS_AHEAD = _pattern(r"\b(?:here (?:is|are)|here's|following|follows?|below|steps)\b")
_ENDS_OPEN = _pattern(r"\b(?:is|are|were|was|includes?|including|says?|states?|by|to|of|as|that|can|must):$")
_QUESTION = re.compile(r"[?？؟][)\s]*$")
_SHORT_LEAD_IN = 5  # content words
_MOST_ASIDES = 8  # before a claim: a sentence with more is a model repeating itself

_LONGEST = 6  # words
_VERBS = word_set("is are was were has have had do does did will can may must shall should")
_ASKING = re.compile(
    r"^(?:\w+ )?(?:how (?:many|much|long|often|old|far)|what|which|who|whom|when|where|how|why)\b(?:['’]s)?"
    r"(?: (?:is|are|was|were|do|does|did)\b)? ?",
    re.IGNORECASE,
)
_NEARLY_BEST = 0.75


def claim_in(sentence: str, asides: int = _MOST_ASIDES) -> str | None:
    """The assertion without marks, Markdown and "According to the document"; None if there is none."""
    is_heading = sentence.lstrip().startswith("#")
    text = " ".join(_MARKUP.sub("", sentence).replace("’", "'").split())
    if len(text) < 80 and _PLEASANTRY.fullmatch(text):
        return None
    text = _ATTRIBUTION.sub("", _ATTRIBUTION.sub("", text)).strip()
    if not tokens(text) or _QUESTION.search(text) or text in REFUSALS:
        return None
    if asides and (aside := _SILENCE.match(text) or _REMARK.match(text)):
        rest = _GOES_ON.search(text, aside.end())
        return claim_in(text[rest.end() :], asides - 1) if rest else None
    if (is_heading or text.endswith((":", "："))) and _only_leads_in(text):
        return None
    return text


def admits_silence(sentence: str) -> bool:
    """Whether it opens by saying that the sources, or the model, cannot tell."""
    return sentence in REFUSALS or bool(_SILENCE.match(_ATTRIBUTION.sub("", sentence.replace("’", "'"))))


def _only_leads_in(text: str) -> bool:
    words = [word for word in tokens(text) if word not in FUNCTION_WORDS]
    if text.lower().startswith(("here is", "here are", "here's")):
        return True
    if _POINTS_AHEAD.search(text) or _ENDS_OPEN.search(text):
        # A year names the topic; any other figure is a claim.
        return not any(word[0].isdigit() and len(word) != 4 for word in words)
    return len(words) <= _SHORT_LEAD_IN


def is_fragment(claim: str) -> bool:
    """Such as "Three months.", which asserts something only together with its question."""
    words = tokens(claim)
    return len(words) <= _LONGEST and _VERBS.isdisjoint(words)


def completed(fragment: str, question: str) -> str:
    """ "How long is the notice period?" and "Three months." give "the notice period: Three months." """
    return f"{_ASKING.sub('', question.strip()).rstrip('?. ')}: {fragment}"


def answering(fragment: str, search: ClaimSearch) -> EvidencePiece | None:
    """The sentence that holds the fragment, if no other fits the question much better."""
    words = tokens(fragment)
    while len(words) > 1 and words[0] in FUNCTION_WORDS:
        words.pop(0)
    asked = search.stems.difference(content_stems(words))
    fit = {piece: search.share(search.held([piece]) & asked) for piece in search.ranked()}
    least = _NEARLY_BEST * max(fit.values(), default=0)
    phrase = f" {' '.join(words)} "
    return next((p for p in fit if fit[p] >= least > 0 and phrase in f" {' '.join(p.words)} "), None)


def declines(sentences: Sequence[Sentence]) -> bool:
    """It opens by saying that the sources cannot tell, and cites none of them."""
    if any(sentence.citations for sentence in sentences):
        return False
    return any(each.verdict == "no_claim" and admits_silence(each.text) for each in sentences[:2])
