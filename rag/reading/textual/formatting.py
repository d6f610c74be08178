"""Formatting that changes what text says: symbol fonts, raised digits and strikes."""

import re
from dataclasses import dataclass

from rag.reading.parts import raised

# Noncharacters, which stand for struck text until its paragraph is whole. The second had a space at an end.
STRUCK_MARKS = _STRUCK, _STRUCK_WORDS = "\ufdd0", "\ufdd1"

_STRUCK_PLACE = re.compile(f"[{_STRUCK}{_STRUCK_WORDS}](?:\\s*+[{_STRUCK}{_STRUCK_WORDS}])*")
_PRIVATE_USE = 0xF000  # Windows gives the characters of a symbol font their code plus this


def _font(stretches: dict[int, str], others: str = "") -> dict[int, str]:
    table = dict.fromkeys(range(0x21, 0x100), others) if others else {}
    table |= {code: sign for first, signs in stretches.items() for code, sign in enumerate(signs, first)}
    table |= {_PRIVATE_USE + code: table.get(code, chr(code)) for code in range(0x20, 0x100)}
    return table | {0xA0: " ", ord("µ"): "µ"}  # whoever typed the micro sign meant it


# Of the picture fonts, only ticks, boxes, arrows and numbers say anything. The rest serve as bullets.
_FONTS = {
    "symbol": _font(
        {
            0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
            0x60: "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
            0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉",
            0xD0: "∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
        }
    ),
    "wingdings": _font(
        {0x28: "☎☎✉✉", 0x43: "👍👎", 0x4A: "☺😐☹", 0x6C: "●○■☐☐☐☐", 0x78: "☒", 0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"}
        | {0xA1: "○○○◉◉○▪☐", 0xAB: "★", 0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⇔⇕", 0xFB: "✗✓☒☑"},
        "•",
    ),
    "wingdings 2": _font({0x2A: "☐", 0x4F: "✗✓☒☑☒☒", 0x6A: "①②③④⑤⑥⑦⑧⑨⑩", 0x98: "●○", 0xA3: "☐"}, "•"),
    "wingdings 3": _font({0x21: "←→↑↓", 0x66: "←→↑↓", 0x70: "▲▼△▽◀▶"}, "•"),
    "webdings": _font({0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x72: "✗"}, "•"),
}
_FONTS |= {"symbolmt": _FONTS["symbol"], "symbol mt": _FONTS["symbol"]}


def symbol_font(name: str | None) -> dict[int, str]:
    """For `str.translate`, what the font shows in place of each character. Empty for a font of letters."""
    return _FONTS.get((name or "").strip("'\" ").lower(), {})


def superscript(text: str) -> str:
    """An exponent or note marks such as "1,2" in raised digits. A raised sentence stays as it is."""
    if re.search(r"[^\W\d]{3}", text):
        return text
    return re.sub(r"^[-+−–]\d*|\d+", lambda number: raised(number[0]), text)


def check_box(is_ticked: bool) -> str:
    return " ☑ " if is_ticked else " ☐ "


def struck(text: str) -> str:
    """What stands for struck-through text until `Strikes.without` takes it out."""
    if not text.strip():
        return text
    return _STRUCK_WORDS if text != text.strip() else _STRUCK


@dataclass
class Strikes:
    """Counts the places of one document where struck-through text was left out."""

    count: int = 0

    def without(self, paragraph: str) -> str:
        if _STRUCK not in paragraph and _STRUCK_WORDS not in paragraph:
            return paragraph

        def gap(place: re.Match[str]) -> str:
            self.count += 1
            before = paragraph[place.start() - 1 : place.start()]
            after = paragraph[place.end() : place.end() + 1]
            keeps_apart = place[0].strip(_STRUCK) and after.isalnum() and before not in "$€£¥(["
            return " " if keeps_apart else ""

        return _STRUCK_PLACE.sub(gap, paragraph)
