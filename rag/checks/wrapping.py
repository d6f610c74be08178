"""Joins the lines of a sentence that an editor wrapped, since each line is otherwise a statement."""

import re

FULL_LINE = 60  # characters

_OWN_LINE = re.compile(
    r"[#|]|```|~~~|[-*+•] |\(?\w{1,3}[.)] |>|[-=]{3}|\*{0,2}[^\s:]{1,20}(?: [^\s:]{1,20})?:"
)


def unwrapped(text: str) -> str:
    """A line break becomes a space, so nothing moves."""
    lines, joined, is_code = text.split("\n"), [], False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        runs_on = not is_code and _runs_on(line.strip(), following.strip())
        joined += [line.replace("\r", " "), " "] if runs_on else [line, "\n"]
    return "".join(joined[:-1])


def _runs_on(line: str, following: str) -> bool:
    if not (line and following) or line.startswith(("#", "|", "```", "~~~")) or _OWN_LINE.match(following):
        return False
    last = line.rstrip("*_\"'”’)")[-1:]
    if last in ".!?:;。！？|]":
        return False
    return len(line) >= (FULL_LINE // 2 if following[0].islower() else FULL_LINE)
