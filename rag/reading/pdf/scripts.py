"""What differs between writing systems."""

import re

from rag.reading.pdf.lines import Row

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def in_reading_order(row: Row) -> Row:
    return row[::-1] if len(row) > 1 and is_right_to_left("".join([line.text for line in row])) else row
