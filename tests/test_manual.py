"""The manual's links and pictures lead somewhere, and the README names every page."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.server import ROOT

README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))


def links(page):
    inline = (
        child for token in MarkdownIt().parse(page.read_text("utf-8")) for child in token.children or ()
    )
    found = (token.attrGet("href") or token.attrGet("src") for token in inline)
    return [link.partition("#") for link in found if link and "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, ROOT / "CONTRIBUTING.md", *MANUAL], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, _, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_names_every_page():
    assert {ROOT / path for path, _, _ in links(README)} >= set(MANUAL)
