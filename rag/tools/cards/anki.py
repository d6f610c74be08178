"""Cards as a text file that Anki imports, with the header lines of Anki 2.1.54 and later."""

import html

from rag.errors import NotFound
from rag.types import Answer

LISTEN = "From an automatic transcript, which may have misheard. Listen to it before you learn it."


def to_anki(answer: Answer) -> str:
    """A note's back has the answer, the words that it rests on, and where those are."""
    if not answer.cards:
        raise NotFound("This answer has no study cards.")
    sources = {each.n: each for each in answer.sources}
    names = {each.document.rpartition("/")[2] for each in answer.sources}
    deck = " ".join(names.pop().replace("::", " ").split()) if len(names) == 1 else "Study cards"
    lines = ["#separator:Tab", "#html:true", "#notetype:Basic", f"#deck:Footnote::{deck}", "#tags:footnote"]
    for card in answer.cards:
        sentence = answer.sentences[card.sentence]
        quote = " … ".join(each.text.replace("\n", " / ") for each in sentence.evidence)
        places = "; ".join(dict.fromkeys(sources[n].place for n in sentence.citations))
        places += f". {LISTEN}" if card.transcribed else ""
        topic = f"<small>{_text(card.topic)}</small><br>" if card.topic else ""
        back = f"<b>{_text(card.back)}</b><br><br><small>“{_text(quote)}”<br>{_text(places)}</small>"
        lines.append(f"{topic}{_text(card.front)}\t{back}")
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """Anki takes # for a comment, [sound:…] and [latex] for commands, and \\( for MathJax."""
    marks = {"#": "&#35;", "[": "&#91;", "{": "&#123;", '"': "&quot;", "\\": "<span>&#92;</span>"}
    return html.escape(" ".join(text.split()), quote=False).translate(str.maketrans(marks))
