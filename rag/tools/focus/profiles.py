"""The words by which a document may be called."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches

from rag.library.about.recognise import RECORDING
from rag.library.about.saved_answers import SAVED_ANSWER
from rag.library.remembering import until_a_deletion
from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS
from rag.types import About

Words = tuple[str, ...]

LONGEST_TITLE = 4  # words, of one that people call it by
SHORTEST_MISSPELT = 8  # letters
SHORTEST_PREFIX = 4  # letters, as "econ" has of "economics"

# Nouns for a kind of document: those that stand for all of the kind, and those for some of it.
_NOUNS = {
    "contract": (
        "contract agreement deal vertrag contrato contrat",
        "lease tenancy nda licence license sponsorship endorsement distributorship franchise msa amendment",
    ),
    "report": ("report filing bericht informe rapport", "10k 10q 8k 20f release"),
    "paper": ("paper study article preprint", "thesis"),
    "manual": ("manual guide handbook", "policy"),
    "slides": ("slide deck presentation lecture pptx ppt odp", ""),
    "email": ("email mail message thread correspondence eml msg mbox", ""),
    "spreadsheet": ("spreadsheet workbook sheet xlsx xls ods csv tsv", ""),
    "invoice": ("invoice bill receipt", ""),
    "letter": ("letter memo", ""),
    "minutes": ("minutes", ""),
    "": ("document doc file pdf", ""),
}
KIND_OF = {noun: kind for kind, nouns in _NOUNS.items() for noun in " ".join(nouns).split()}
_BY_ENDING = {noun[-2:]: [each for each in KIND_OF if each[-2:] == noun[-2:]] for noun in KIND_OF}
SPECIFIC = word_set(" ".join(some for _, some in _NOUNS.values()))
TOLD_BY_FORMAT = ("email", "slides", "spreadsheet")
_MEDIUM = {
    **dict.fromkeys(word_set(".mp4 .m4v .mov .webm .mkv .ogv"), "video"),
    **dict.fromkeys(word_set(".srt .vtt"), "subtitle transcript"),
}
LEGAL_FORMS = word_set(
    "the inc incorporated corp corporation co company ltd limited llc llp lp plc gmbh ag kg sa sarl bv nv "
    "pty holding holdings group mr mrs ms dr prof"
)
_JOINED = re.compile(r"\b(?:(10|8|20)-([KQF])|(e)-(mails?))\b", re.IGNORECASE)
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]+|[^\W_\u3040-\u30ff\u3400-\u9fff]+(?:&[^\W_]+)?(?:['’]s\b)?"
)
_PLAIN_WORD = re.compile(r"[a-z0-9]+(?:&[a-z0-9]+)?")
_COMPOUND = re.compile(r"^\w{2,30}(vertrag|bericht)(?:es|s)?$")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_]{2})(?=\d)")


@dataclass(frozen=True)
class Profile:
    kinds: frozenset[str]
    names: frozenset[Words]  # whole, and without a legal form
    short_names: frozenset[str]  # one word that may stand for a name
    labels: frozenset[str]  # the words of its title, names, thread and file name
    file_names: frozenset[str]  # its file's name run together, and its words that may be names


def written_words(text: str) -> list[str]:
    if "-" in text:
        text = _JOINED.sub(lambda found: "".join(filter(None, found.groups())), text)
    return _WORD.findall(text)


def folded(word: str) -> str:
    word = (word[:-2] if word.endswith(("'s", "’s")) else word).casefold()
    if word.isascii():
        return word
    return "".join(char for char in unicodedata.normalize("NFKD", word) if not unicodedata.combining(char))


def words_of(text: str) -> Words:
    if text.isascii() and "'" not in text and "-" not in text:  # the same, several times as fast
        return tuple(_PLAIN_WORD.findall(text.lower()))
    return tuple(map(folded, written_words(text)))


@until_a_deletion
def kind_noun(word: str) -> str | None:
    """Its singular, if the word is a noun for a document."""
    forms = word, word.removesuffix("s"), re.sub("ies$", "y", word), _COMPOUND.sub(r"\1", word)
    noun = next((form for form in forms if form in KIND_OF), None)
    if noun or len(word) < SHORTEST_MISSPELT or word[-2:] not in _BY_ENDING:
        return noun
    alike = get_close_matches(word, _BY_ENDING[word[-2:]], 1, 0.9)
    return alike[0] if alike else None


def profile_of(name: str, about: About) -> Profile:
    if about.kind == SAVED_ANSWER:  # named after a question, which must not come to mean it alone
        name = SAVED_ANSWER
    return _profile(name, about.title or "", about.kind or "", tuple(about.names), about.thread or "")


@until_a_deletion
def _profile(file_name: str, title: str, kind: str, names: tuple[str, ...], thread: str) -> Profile:
    file = file_name.rpartition("/")[2]  # a `Path` would take a fifth of the time, for every document
    suffix = file[dot:] if 0 < (dot := file.rfind(".")) < len(file) - 1 else ""
    stem = file.removesuffix(suffix)
    in_file_name = [*words_of(file_name.removesuffix(suffix)), *words_of(_CAMEL.sub(" ", stem))]
    lead, colon, _ = title.partition(": ")  # "Sparrow: a method for…"
    if colon and len(lead.split()) == 1:
        names = (*names, lead)
    if kind not in ("", "article", "email") and 1 < len(title.split()) <= LONGEST_TITLE:
        titles = {words_of(title)} if not kind_noun(words_of(f"a {title}")[-1]) else set()
    else:
        titles = set()
    whole = {tuple(word for word in words_of(name) if word not in LEGAL_FORMS) for name in names} - {()}
    short = {word for name in whole for word in (name[0], name[-1], "".join(name))}
    short |= {"&".join(word[0] for word in name) for name in whole if len(name) == 2}
    whole, short = whole | titles, short | {words[0] + words[1] for words in titles if words[1:]}
    named = {word for name in whole - titles for word in name if len(word) >= SHORTEST_PREFIX}
    filed = [x for x in named if any(word.startswith(x) for word in in_file_name)] if names else in_file_name
    suffix = suffix.lower()
    nouns = {*words_of(kind), suffix[1:], *in_file_name}
    if suffix != ".pdf" or "notes" in nouns:  # only a PDF hides that it is slides
        nouns -= {"lecture", "lectures"}
    kinds = {KIND_OF[noun] for noun in map(kind_noun, nouns) if noun and KIND_OF[noun]}
    medium = _MEDIUM.get(suffix, "audio") if kind == RECORDING else ""
    return Profile(
        frozenset([RECORDING] if medium else kinds),
        frozenset(whole),
        frozenset(word for word in short if len(word) > 1 and not word.isdigit()) - FUNCTION_WORDS,
        frozenset((*words_of(" ".join([title, kind, medium, thread, *names])), *in_file_name))
        - FUNCTION_WORDS
        - LEGAL_FORMS,
        frozenset(filter(str.isalpha, ["".join(words_of(stem)), *filed])) - FUNCTION_WORDS,
    )
