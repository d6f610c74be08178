"""No regular expression may backtrack over a repetitive text: while it does, it holds up every thread."""

import importlib
import re
from collections import deque

import pytest

from tests.growth.patterns import EXEMPT, Use, awkward_texts, modules_of, uses_in
from tests.growth.timing import grows_too_fast

LENGTH = 1500
NEGLIGIBLE = 0.0003  # seconds; quadratic work takes a million steps at that length


def slow_text(use):
    """The first text found whose time grows faster than its length."""

    def work(text):
        found = getattr(use.pattern, use.method)(text)
        return deque(found, maxlen=0) if use.method == "finditer" else found

    for text in awkward_texts(use.pattern):
        text_of = text.encoded if isinstance(use.pattern.pattern, bytes) else text.of
        if grows_too_fast(work, text_of, LENGTH, NEGLIGIBLE):
            return text
    return None


def test_every_pattern_takes_time_in_proportion_to_its_text():
    uses = uses_in(modules_of("rag", "ui", "storage"))
    slow = [f"{place} {use.method} {text}" for use, place in uses.items() if (text := slow_text(use))]
    assert len(uses) > 300
    assert not slow, "\n".join([f"Mend these, or write `{EXEMPT} why it cannot matter` above them:", *slow])


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[ \t]*(`{3,}+(?![^`\n]*`)|~{3,}+).*?(?:^[ \t]*\1[`~]*[ \t]*$|\Z)|(`+)[^`\n]+\2",  # code, once
        r"\s+$",
        r"\bwhy\b.*\bnot\b",
        r"\b\w[\w-]* that",
        r"^Re: (?:\w+ ?)+$",  # exponential
    ],
)
def test_a_slow_pattern_is_caught(pattern, monkeypatch):
    monkeypatch.setattr("tests.growth.timing.HOPELESS", 0.1)
    monkeypatch.setattr("tests.growth.timing.ATTEMPTS", 1)
    assert slow_text(Use(re.compile(pattern, re.MULTILINE | re.DOTALL), "finditer"))


SAMPLE = f"""
import re

END = "z+"
NAMED = re.compile("a+")
COMPILED = {{"key": [re.compile(each) for each in ("b+", "c+")]}}
WRITTEN = ["d+"]
{EXEMPT} it sees a word.
EXCUSED = re.compile("e+")

def work(text, name):
    NAMED.match(text), EXCUSED.search(text)
    re.sub("f+" + END, "", text, flags=re.I)
    return [re.fullmatch(each, text) for each in WRITTEN]
"""


def test_patterns_are_found_however_they_are_written(tmp_path, monkeypatch):
    (tmp_path / "growth_sample" / "inner").mkdir(parents=True)
    (tmp_path / "growth_sample" / "inner" / "__init__.py").write_text(SAMPLE)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    assert set(uses_in(modules_of("growth_sample"))) >= {
        Use(re.compile("a+"), "match"),
        Use(re.compile("b+"), "finditer"),
        Use(re.compile("c+"), "finditer"),
        Use(re.compile("d+"), "fullmatch"),
        Use(re.compile("f+z+", re.I), "finditer"),
    }
    assert re.compile("e+") not in {use.pattern for use in uses_in(modules_of("growth_sample"))}
