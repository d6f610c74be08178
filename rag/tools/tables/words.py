"""The words of questions, headers and cells, in a form in which they can be matched."""

import re
import unicodedata

_TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d|(?:(?<![\w)])-)?\d+(?:[.,]\d+)*(?![^\W_])|[^\W_]+(?:(?<=[^\W\d])[+#]+|-(?!\S))?|[<>]=?|[=%$€£¥&]"
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def split(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.replace("’", "'").replace("−", "-"))
        text = "".join(char for char in text if not unicodedata.combining(char))
    text = re.sub(r"'s\b", "", text.casefold()).replace("n't", " not")
    return ["and" if word == "&" else word for word in _TOKEN.findall(text)]


def singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word[:-2] + "y" if word.endswith("ie") and len(word) > 4 else word  # "movie" meets "movies"
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "tuses")) else word[:-1]


def key(text: str) -> str:
    return " ".join(map(singular, split(text)))


def name_words(name: str) -> list[str]:
    """Of a header or a file's name, such as `UnitPrice` or `unit_price`."""
    return key(_CAMEL.sub(" ", name)).split()
