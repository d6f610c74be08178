"""The language of a question, so that the answer can be in it."""

from rag.text.language import is_english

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
_NAMES = {"da": "Danish", "de": "German", "el": "Greek", "es": "Spanish", "fi": "Finnish", "fr": "French"}
_NAMES |= {"hi": "Hindi", "it": "Italian", "ja": "Japanese", "nl": "Dutch", "pt": "Portuguese"}
_NAMES |= {"ru": "Russian", "sv": "Swedish", "ta": "Tamil", "tr": "Turkish"}
# A short question is often taken for a regional variety.
_NAMES |= dict.fromkeys(["ar", "ary", "arz"], "Arabic") | dict.fromkeys(["zh", "wuu", "yue"], "Chinese")


def foreign_language(question: str) -> str | None:
    """Such as "German". None for English, for other languages than those named, and where it is not clear."""
    if is_english(question) is not False:
        return None
    import py3langid  # its model takes 80 MB and a second to load

    return _NAMES.get(py3langid.classify(question)[0])


def cannot_answer(question: str) -> str:
    return _CANNOT_ANSWER_IN.get(foreign_language(question) or "", CANNOT_ANSWER)
