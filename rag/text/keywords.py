"""Text as BM25 term weights. Qdrant adds the IDF."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, filterfalse

from Stemmer import Stemmer

from rag.text.language import is_english, word_set
from rag.text.words import FUNCTION_WORDS, tokens
from storage.index.base import Terms

# These choose the stemmer. py3langid took 15 of 118 passages of English tables for another language where
# these take 8, did no better on prose (0 against 1 of 477), and needed ten times as long.
_MARKERS = {
    "english": word_set("the and of to is that for with are this by from be or was which shall"),
    "german": word_set(
        "der die das und ist nicht ein eine mit von für auf dem den des im zu wird wurde sich wie wer wann"
    ),
    "spanish": word_set("el los las la de que del por para con una es y en se su al fue"),
    "french": word_set("le les la de des est une dans pour qui sur pas au du et en que"),
    "italian": word_set("il di che è della delle nel sono gli non per una la con del"),
    "portuguese": word_set("um uma não são foi em da do dos os que de para com"),
    "dutch": word_set("het een van de zijn niet voor op dat en te met wordt"),
    "swedish": word_set("och att är som för på av inte med det den till"),
    "danish": word_set("og at er som for på af ikke med det den til"),
    "finnish": word_set("ja ei että on oli se tai kun myös ovat"),
    "turkish": word_set("ve bir bu için ile olarak veya daha olan"),
}
_LATIN_LANGUAGES = tuple(_MARKERS)
_MARKED = {word: [name for name in _MARKERS if word in _MARKERS[name]] for word in chain(*_MARKERS.values())}
_SCRIPTS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "hindi"),
    ("\u0b80", "\u0bff", "tamil"),
)

_SKIPPED = word_set("a an the this my our")

KEYWORDS_VERSION = 2  # a new number rebuilds the index from the catalog

K1, B = 1.2, 0.75
TYPICAL_TERMS = 90  # in one passage

# "14.3(b)", "10-K", "AB-1234" and "ISO 27001" are also terms as wholes, and so outweigh their parts.
_IDENTIFIER = re.compile(
    r"\b(?=[A-Za-z/-]{0,20}+ ?\d)"  # passes quickly over ordinary words
    r"(?:\d+(?:\.\d+){0,6}(?: ?\(\w{1,4}\))+|[A-Z]{2,6} ?\d[\d-]*\d"
    r"|(?=[A-Za-z/-]{0,20}\d)[A-Za-z\d]+(?:[-/][A-Za-z\d]+)+"
    r"|[A-Za-z]{1,6}\d+[A-Za-z\d]*|\d+[A-Za-z]{1,3}\b)"
)
_PUNCTUATION = re.compile(r"[ /-]")


def terms(text: str) -> list[str]:
    words = tokens(text)
    return _stems(words, _latin_language(Counter(words))) + _identifiers(text)


def query_terms(text: str) -> list[str]:
    """A question is often too short to tell its language, so it is stemmed in each that it might be."""
    words = tokens(text)
    languages = ["english"] if is_english(text) else _LATIN_LANGUAGES
    stems = [stem for language in languages for stem in _stems(words, language)]
    return list(dict.fromkeys(stems + _identifiers(text)))


def has_phrase(text: str, phrase: str) -> bool:
    """Whether its words follow one another, with any ending and whatever their articles."""
    held, wanted = tokens(text), tokens(phrase)
    language = _latin_language(Counter(held))
    stemmed = (
        " ".join(Stemmer(language, 0).stemWords([x for x in words if x not in _SKIPPED]))
        for words in (wanted, held)
    )
    part, whole = stemmed
    return bool(part) and f" {part} " in f" {whole} "


class Keywords:
    def encode_passage(self, text: str) -> Terms:
        """Of its `terms`, but each word is stemmed once."""
        words, counts = Counter(tokens(text)), Counter(_numbered(_identifiers(text)))
        for language, some in _by_language(words, _latin_language(words)).items():
            for word, number in zip(some, _numbered(Stemmer(language, 0).stemWords(some)), strict=True):
                counts[number] = counts.get(number, 0) + words[word]
        damping = K1 * (1 - B + B * counts.total() / TYPICAL_TERMS)
        return Terms(list(counts), [count * (K1 + 1) / (count + damping) for count in counts.values()])

    def encode_query(self, text: str) -> Terms:
        indices = list(set(_numbered(query_terms(text))))
        return Terms(indices, [1.0] * len(indices))


def _numbered(found: Sequence[str]) -> list[int]:
    return list(map(zlib.crc32, map(str.encode, found)))


def _stems(words: Sequence[str], latin: str) -> list[str]:
    by_language = _by_language(words, latin)
    return [stem for language, some in by_language.items() for stem in Stemmer(language, 0).stemWords(some)]


def _by_language(words: Iterable[str], latin: str) -> dict[str, list[str]]:
    """Those that are searched, by the stemmer that they need."""
    kept = list(filterfalse(FUNCTION_WORDS.__contains__, words) if latin == "english" else words)
    if all(map(str.isascii, kept)):
        return {latin: kept}
    by_language = defaultdict(list)
    for word in kept:
        by_language[latin if word.isascii() else _script_language(word) or latin].append(word)
    return by_language


def _identifiers(text: str) -> list[str]:
    return [f"#{_PUNCTUATION.sub('', found).lower()}" for found in _IDENTIFIER.findall(text)]


def _latin_language(counts: Mapping[str, int]) -> str:
    """English unless another language's commonest words clearly outnumber its own."""
    votes = dict.fromkeys(_MARKERS, 0)
    for word in _MARKED.keys() & counts.keys():
        for name in _MARKED[word]:
            votes[name] += counts[word]
    best = max(votes, key=lambda language: votes[language])
    return best if votes[best] > votes["english"] + 1 else "english"


def _script_language(word: str) -> str | None:
    return next((language for first, last, language in _SCRIPTS if first <= word[0] <= last), None)
