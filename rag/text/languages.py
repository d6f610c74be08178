"""The language of a question, so that the answer can be in it."""

import re
from collections import Counter

from rag.text.language import is_english
from rag.text.stemming import latin_votes, script_language
from rag.text.words import tokens

CANNOT_ANSWER = "I can't find this in the documents."
_CANNOT_ANSWER_IN = {
    "German": "Ich kann das in den Dokumenten nicht finden.",
    "Spanish": "No encuentro esto en los documentos.",
    "French": "Je ne trouve pas cela dans les documents.",
    "Italian": "Non trovo questo nei documenti.",
    "Portuguese": "Não consigo encontrar isto nos documentos.",
    "Russian": "Я не могу найти это в документах.",
    "Arabic": "لا يمكنني العثور على ذلك في المستندات.",
    "Chinese": "我在文档中找不到相关内容。",
    "Japanese": "文書の中に見つかりません。",
}
# What neighbouring languages have, and those that are named here do not.
_OF_A_NEIGHBOUR = re.compile(
    r"[іїєґўјљњћђџپچژگکیٹڈڑںےąęłśżźćńřěůőűșțčšž]|ъ(?![еёюя])|\b(?:hva|hvem|ikke|е)\b", re.IGNORECASE
)


def foreign_language(question: str) -> str | None:
    """Such as "German". None for English, and where it is not clear."""
    if is_english(question) is not False or _OF_A_NEIGHBOUR.search(question):
        return None
    if any("\u3040" <= char <= "\u30ff" for char in question):
        return "Japanese"
    if any("\u4e00" <= char <= "\u9fff" for char in question):
        return "Chinese"
    words = tokens(question)
    votes = Counter(filter(None, map(script_language, words))) or latin_votes(words)
    (language, best), (_, second) = [*votes.most_common(2), ("", 0), ("", 0)][:2]
    return language.title() if best > second and language != "english" else None


def cannot_answer(question: str) -> str:
    return _CANNOT_ANSWER_IN.get(foreign_language(question) or "", CANNOT_ANSWER)
