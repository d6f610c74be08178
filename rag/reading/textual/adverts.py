"""Finds a web page's adverts and share bars. A name is not enough: a job "ad" or a "share" may be content."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rag.text.language import word_set
from rag.text.words import tokens

LONGEST = 400  # characters of one
MOST = 1 / 3  # of a page's text; with more, adverts are what it is for

_AD_NAME = re.compile(
    r"ads?|advert|advertisement|adsbygoogle|ad[-_]?(?:slot|unit|banner|container|wrapper|box)"
)
_AMBIGUOUS = word_set("ad ads")
_LABELS = word_set("ad advert advertisement sponsored anzeige werbung publicidad publicité")
_SHARE_NAME = re.compile(r"shar(?:e|ing)|social")
_SHARING = word_set("share tweet teilen compartir partager")
_SHARE_WORDS = _SHARING | word_set(
    "this article story page post on via by with to or auf en sur copy link print save email e mail "
    "facebook x twitter linkedin whatsapp reddit pinterest telegram bluesky mastodon threads messenger"
)


def hide_adverts(page: LexborHTMLParser) -> None:
    boxes = page.css(":is(div, aside, section, ins, ul, p)[class]")
    adverts = [each for each in boxes if _is_advert(each)]
    if adverts and page.body and sum(map(_size, adverts)) > MOST * _size(page.body):
        adverts = []
    for node in [*adverts, *filter(_is_share_bar, boxes)]:
        node.attrs["hidden"] = ""


def _is_advert(node: LexborNode) -> bool:
    names = set(filter(_AD_NAME.fullmatch, (node.attributes["class"] or "").lower().split()))
    if not names or _size(node) > LONGEST or node.css_first("h1, main, article, table"):
        return False
    is_labelled = not _LABELS.isdisjoint(_words(node)[:1])
    return bool(names - _AMBIGUOUS or is_labelled or node.css_first("iframe, ins, a[rel~=sponsored]"))


def _is_share_bar(node: LexborNode) -> bool:
    words = set(_words(node)) if _SHARE_NAME.search((node.attributes["class"] or "").lower()) else set()
    return bool(words & _SHARING) and words <= _SHARE_WORDS


def _words(node: LexborNode) -> list[str]:
    return tokens(node.text(separator=" ")[:LONGEST])


def _size(node: LexborNode) -> int:
    hidden = sum(len("".join(each.text().split())) for each in node.css("script, style"))
    return len("".join(node.text().split())) - hidden
