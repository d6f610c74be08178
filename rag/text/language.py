"""Tells the language of a text. English is told from the rest by script and function words, in microseconds.

py3langid takes 26 of 1,358 English questions, such as "Who mentored Buyantu?", for another language, and
these lists none. Search and the checker would then do without their English models.
"""

import re
from collections.abc import Sequence
from itertools import filterfalse

_WORD = re.compile(r"[^\W\d_]+")
IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_BORROWED = re.compile(r"(?=[NnLe])\b(?:[Nn]on-|et al\b|L[ao]s (?=[A-Z]))")  # "non-current", "Las Vegas"
_LAST_LATIN_LETTER = "\u024f"
_ENOUGH = 2_000  # characters
_STRETCH = 400  # characters that are judged together
_CLEAR_LEAD = 5.0  # in log probability
_FAIR_SHARE = 0.1  # of a document


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that another language also uses often ("a", "in", "no") are in no list.
_ENGLISH = word_set(
    "the and that with from this these those which what when where who whom whose why how are were been "
    "being be have has had does did not it its they their them there you your she his would should could "
    "can may must shall than then into about after before between during each any many much by or if but "
    "our only also other within without under through"
)
# These are common in English, but not in English alone.
_LIKELY_ENGLISH = word_set("of to is for at on in as was will an")
FOREIGN_WORDS = word_set(
    "der das und ist nicht ein eine einen einem einer mit von für auf dem des sich wird werden wurde sind "
    "wie wer wann welche welcher welches warum wo im zu zum zur bei nach auch oder aus viele ich beträgt "
    "die welchen welchem wurden waren gibt kann können hatte haben über als sie durch sein seine wessen "
    "el los las una que qué del por para con es está fue cuál cuándo cómo dónde quién cuántos cuánto se "
    "y en de la al su sus más le les est une dans pour qui sur pas au aux du et ce cette sont quel quelle "
    "combien avec il di che è della delle nel sono gli non quale quanto um uma não são foi em da dos os "
    "qual quem het een van zijn niet voor hoe wat op dat och att är som för på av inte og er ikke til "
    "hvad hva jest nie się że czy jak na je ve bir bu için ile nedir ja ei että yang dan untuk dengan ini "
    "adalah apa và của là không este și în"
)
_ASKING = word_set(
    "wieso weshalb wozu wohin woher womit wofür worauf worum wovon wodurch wogegen wen wem bedeutet "
    "cuáles cuántas quiénes pourquoi quand quels quelles quoi cosa quando perché quanti onde waarom wanneer"
)


def is_english(text: str) -> bool | None:
    """None if there is too little to tell by, as in "Three months." or a row of figures."""
    words = _WORD.findall(_BORROWED.sub(" ", text[:_ENOUGH]))
    # Capitalised words are left out where they may be names: "the Banco de la Nación" is English.
    lower = [word.lower() for place, word in enumerate(words) if place == 0 or not word.istitle()]
    english = sum(map(_ENGLISH.__contains__, lower)) + sum(map(_LIKELY_ENGLISH.__contains__, lower)) / 2
    accented = sum(word not in FOREIGN_WORDS for word in filterfalse(str.isascii, lower))
    foreign = sum(map(FOREIGN_WORDS.__contains__, lower)) + accented / 2
    other_script = sum(
        len(word)
        for word in filterfalse(str.isascii, words)
        if len(word) > 1 and min(word) > _LAST_LATIN_LETTER
    )
    share = other_script / max(sum(map(len, words)), 1)
    if share > 0.5 or (share > 0.15 and not english):
        return False
    if english >= 1 and english > foreign:
        return True
    if foreign >= 2 * english + 1 and len(words) >= 3:
        return False
    return None


def asks_in_english(question: str) -> bool | None:
    """As `is_english`, with a second opinion on a doubtful question that has a foreign word or letter."""
    if (known := is_english(question)) is not None:
        return known
    if len(IDEOGRAPH.findall(question)) > 2:
        return False
    words = _WORD.findall(question)
    lower = [word.lower() for place, word in enumerate(words) if place == 0 or word.islower()]
    is_marked = any(word in FOREIGN_WORDS or word in _ASKING or not word.isascii() for word in lower)
    return False if is_marked and is_plainly_foreign(question) else None


def foreign_places(texts: Sequence[str]) -> list[int]:
    """Which of a document's passages are, in good part, in another language than English.

    None are unless a fair share of it is foreign prose, which an address, a table or a quotation is not.
    """
    verdicts = [[is_english(stretch) for stretch in _stretches(text)] for text in texts]
    places = [place for place, each in enumerate(verdicts) if 3 * each.count(False) >= len(each) > 0]
    prose = sum(len(part) for place in places for part in _stretches(texts[place]) if _is_foreign_prose(part))
    english = [place for place, each in enumerate(verdicts) if True in each]
    if not prose or prose < _FAIR_SHARE * sum(map(len, texts)):
        return []
    # Headings and figures are in the language of most of the rest.
    return (
        sorted({*range(len(texts))}.difference(english).union(places))
        if len(places) > len(english)
        else places
    )


def _stretches(text: str) -> list[str]:
    count = max(round(len(text) / _STRETCH), 1)
    return [text[place * len(text) // count : (place + 1) * len(text) // count] for place in range(count)]


def _is_foreign_prose(text: str) -> bool:
    words = _WORD.findall(text)
    if sum(len(word) for word in words if min(word) > _LAST_LATIN_LETTER) > max(len(text) / 3, 8):
        return True
    marks = {word for word in words if word.lower() in FOREIGN_WORDS or not word.isascii()}
    # Names and addresses have those too, but no verbs.
    small = {word for word in words if word.islower() and len(word) > 3 and word not in FOREIGN_WORDS}
    is_prose = min(len(marks), len(small)) >= max(len(words) / 15, 2)
    return is_prose and is_english(text) is False and is_plainly_foreign(text)


def is_plainly_foreign(text: str) -> bool:
    """A second opinion, for where much hangs on `is_english` having said no."""
    words = _WORD.findall(text)
    if IDEOGRAPH.search(text) or sum(len(word) > 1 and min(word) > _LAST_LATIN_LETTER for word in words) > 1:
        return True
    if len(words) < (3 if text.endswith("?") else 6):  # "de minimis threshold"
        return False
    import py3langid  # its model takes 80 MB and a second to load

    scores = dict(py3langid.rank(text))
    return max(scores.values()) - scores["en"] > _CLEAR_LEAD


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
REFUSALS = frozenset([CANNOT_ANSWER, *_CANNOT_ANSWER_IN.values()])
_NAMES = {"da": "Danish", "de": "German", "el": "Greek", "es": "Spanish", "fi": "Finnish", "fr": "French"}
_NAMES |= {"hi": "Hindi", "it": "Italian", "ja": "Japanese", "nl": "Dutch", "pt": "Portuguese"}
_NAMES |= {"ru": "Russian", "sv": "Swedish", "ta": "Tamil", "tr": "Turkish"}
# A short question is often taken for a regional variety.
_NAMES |= dict.fromkeys(["ar", "ary", "arz"], "Arabic") | dict.fromkeys(["zh", "wuu", "yue"], "Chinese")
_NEAR_TIE = 1.0  # in log probability. It goes to the named language, which has far more speakers.


def foreign_language(question: str) -> str | None:
    """Such as "German". None for English, for other languages than those named, and where it is not clear."""
    if asks_in_english(question) is not False:
        return None
    import py3langid  # its model takes 80 MB and a second to load

    (best, score), (second, other) = py3langid.rank(question)[:2]
    return _NAMES.get(second if best not in _NAMES and score - other < _NEAR_TIE else best)


def language_code(text: str) -> str:
    """The likeliest, such as "de", for a text that is known not to be English."""
    import py3langid  # its model takes 80 MB and a second to load

    return str(py3langid.classify(text[:_STRETCH])[0])


def language_name(code: str) -> str:
    """Such as "German". Empty for English, and for one that has no name here."""
    return _NAMES.get(code, "")


def cannot_answer(question: str) -> str:
    return _CANNOT_ANSWER_IN.get(foreign_language(question) or "", CANNOT_ANSWER)
