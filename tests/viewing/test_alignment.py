import pytest

from rag.library.viewing.highlights import Rect, find_spans


@pytest.mark.parametrize(
    ("text", "quote", "drawn", "found"),
    [
        ("قال سلام لنا", "سلام", "قال سالم لنا", ["سالم"]),
        ("שלום עולם", "עולם", "םלוע םולש", ["םלוע"]),
        ("The café opens.", "café", "The cafe\u0301 opens.", ["cafe"]),
        ("港口很大。灯塔很高。", "灯塔", "港口很大。灯\r\n塔很高。", ["灯", "塔"]),
        ("Fee 7 in 1970", "7", "In 1970: fee ７", ["７"]),
    ],
)
def test_words_are_found_however_the_page_spells_them(text, quote, drawn, found):
    boxes = [Rect(at, 0, at + 1, 1) for at in range(len(drawn))]
    start = text.index(quote)
    assert [drawn[a:b] for a, b in find_spans(text, [(start, start + len(quote))], drawn, boxes)] == found
