"""Small pieces of the sentences that users read."""

DECKS = (".ppt", ".pps", ".pptx", ".pptm", ".ppsx", ".potx", ".odp")


def page_word(file_name: str) -> str:
    return "slide" if file_name.lower().endswith(DECKS) else "page"


def cite_pages(file_name: str, first: int, last: int | None = None) -> str:
    """Such as "p. 4", "pp. 4–5" or "slide 4"."""
    one, several = ("slide", "slides") if page_word(file_name) == "slide" else ("p.", "pp.")
    return f"{one} {first}" if last in (None, first) else f"{several} {first}–{last}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def time_left(seconds: float) -> str:
    """The longer, the rounder, so that the words seldom change."""
    minutes, hours = seconds / 60, seconds / 3600
    if minutes < 0.9:
        return "less than a minute left"
    if minutes < 1.5:
        return "about a minute left"
    if minutes < 57.5:
        return f"about {round(minutes) if minutes < 15 else 5 * round(minutes / 5)} minutes left"
    if hours < 1.25:
        return "about an hour left"
    if hours < 36:
        return f"about {round(2 * hours) / 2 if hours < 3 else round(hours):g} hours left"
    return f"about {round(hours / 24):,} days left"


def clock(seconds: float) -> str:
    """Such as "4:07" or "1:04:07"."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
