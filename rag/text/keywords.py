"""Text as BM25 term weights. Qdrant adds the IDF."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from Stemmer import Stemmer

from rag.text.language import is_english
from rag.text.stemming import LATIN_LANGUAGES, latin_language, script_language
from rag.text.words import FUNCTION_WORDS, tokens
from storage.index.base import Terms

KEYWORDS_VERSION = 2  # a new number rebuilds the index from the catalog

K1, B = 1.2, 0.75
TYPICAL_TERMS = 90  # in one passage

# "14.3(b)", "10-K", "AB-1234" and "ISO 27001" are also terms as wholes, and so outweigh their parts.
_IDENTIFIER = re.compile(
    r"\b(?:\d+(?:\.\d+){0,6}(?: ?\(\w{1,4}\))+|[A-Z]{2,6} ?\d[\d-]*\d"
    r"|(?=[A-Za-z/-]{0,20}\d)[A-Za-z\d]+(?:[-/][A-Za-z\d]+)+"
    r"|[A-Za-z]{1,6}\d+[A-Za-z\d]*|\d+[A-Za-z]{1,3}\b)"
)
_PUNCTUATION = re.compile(r"[ /-]")


def terms(text: str) -> list[str]:
    words = tokens(text)
    return _stems(words, latin_language(words)) + _identifiers(text)


def query_terms(text: str) -> list[str]:
    """A question is often too short to tell its language, so it is stemmed in each that it might be."""
    words = tokens(text)
    languages = ["english"] if is_english(text) else LATIN_LANGUAGES
    stems = [stem for language in languages for stem in _stems(words, language)]
    return list(dict.fromkeys(stems + _identifiers(text)))


class Keywords:
    def encode_passage(self, text: str) -> Terms:
        found = terms(text)
        damping = K1 * (1 - B + B * len(found) / TYPICAL_TERMS)
        counts = Counter(_numbered(found))
        return Terms(list(counts), [count * (K1 + 1) / (count + damping) for count in counts.values()])

    def encode_query(self, text: str) -> Terms:
        indices = list(set(_numbered(query_terms(text))))
        return Terms(indices, [1.0] * len(indices))


def _numbered(found: Sequence[str]) -> list[int]:
    return [zlib.crc32(term.encode()) for term in found]


def _stems(words: Sequence[str], latin: str) -> list[str]:
    by_language = defaultdict(list)
    for word in words:
        if latin != "english" or word not in FUNCTION_WORDS:
            by_language[latin if word.isascii() else script_language(word) or latin].append(word)
    return [stem for language, some in by_language.items() for stem in Stemmer(language, 0).stemWords(some)]


def _identifiers(text: str) -> list[str]:
    return [f"#{_PUNCTUATION.sub('', found).lower()}" for found in _IDENTIFIER.findall(text)]
