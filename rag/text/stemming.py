"""Which Snowball stemmer suits a word: told by its script, or for Latin letters by the words around it."""

from collections import Counter
from collections.abc import Sequence

from rag.text.language import word_set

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
LATIN_LANGUAGES = tuple(_MARKERS)
_SCRIPTS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "hindi"),
    ("\u0b80", "\u0bff", "tamil"),
)


def latin_language(words: Sequence[str]) -> str:
    """English unless another language's commonest words clearly outnumber its own."""
    votes = latin_votes(words)
    best = max(votes, key=lambda language: votes[language])
    return best if votes[best] > votes["english"] + 1 else "english"


def latin_votes(words: Sequence[str]) -> Counter[str]:
    counts = Counter(words)
    return Counter(
        {name: sum(counts[word] for word in markers if word in counts) for name, markers in _MARKERS.items()}
    )


def script_language(word: str) -> str | None:
    return next((language for first, last, language in _SCRIPTS if first <= word[0] <= last), None)
