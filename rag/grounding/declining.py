"""Recognises a model's own "I can't find this"."""

import re
from collections.abc import Sequence

from rag.grounding.claims import admits_silence
from rag.types import Sentence

_SOURCES = r"(?:documents?|sources?|texts?|passages?|context|excerpts?|files?|materials?)"
_DECLINES = re.compile(
    "|".join(
        [
            r"\b(?:i|we)(?: am|'m| was| were| are)? (?:can ?not|can't|could ?not|couldn't"
            r"|did not|didn't|unable to|not able to)"
            r" (?:find|locate|answer|determine|see|tell|say)",
            r"\bi (?:do not|don't) (?:know|see|have (?:\w+ ){0,3}(?:information|details|data|context))",
            rf"\b{_SOURCES}(?: \w+){{0,3}} (?:do(?:es)? not|do(?:es)?n't|did not|never)(?: \w+ly)?"
            r" (?:say|state|mention|contain|provide|include|specify|hold|address|cover|give|answer|discuss)",
            rf"\b(?:not|no|n't)\b[^.]{{0,40}}\b(?:mention(?:ed)?|information|stated|specified|found|provided)\b"
            rf"[^.]{{0,300}}\bin (?:the|these|your|any)(?: \w+){{0,2}} {_SOURCES}",
            r"\bthere is (?:no|not enough|insufficient) information\b",
            # The instructed sentence, as models translate it.
            r"\b(?:kann|konnte)\b.{0,60}\bnicht\b.{0,40}\bfinden|\bfinde\b.{0,60}\b(?:nichts?|keine)\b",
            r"\bno (?:puedo|pude|he podido) encontrar|\bno encuentro|\bne (?:trouve|peux) pas\b",
            r"\bnon (?:riesco a trovare|trovo)|\bnão (?:consigo|consegui) encontrar",
            r"\bне (?:могу|удалось) найти",
            r"(?:文档|文件|资料).{0,12}(?:找不到|未找到|没有找到)|无法.{0,12}找到|見つかりません",
            r"لا (?:يمكنني|أستطيع) (?:العثور|إيجاد)",
        ]
    ),
    re.IGNORECASE,
)


def declines(sentences: Sequence[Sentence]) -> bool:
    """It opens by saying so, and states nothing that a source supports."""
    if any(sentence.citations and not _says_so(sentence) for sentence in sentences):
        return False
    return any(_says_so(sentence) and sentence.verdict != "supported" for sentence in sentences[:2])


def _says_so(sentence: Sentence) -> bool:
    if sentence.verdict == "no_claim" and admits_silence(sentence.text):
        return True
    return bool(_DECLINES.search(sentence.text.replace("’", "'")))
