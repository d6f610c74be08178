import re
from pathlib import Path

from ui.api.app import create_api

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("api.md", "folders.md", "openai.md", "teams.md")


def test_the_manual_lists_exactly_the_routes_that_exist(services):
    def unnamed(path):
        return re.sub(r"\{\w+\}", "{}", path)

    paths = create_api(services).openapi()["paths"]
    existing = {(method.upper(), unnamed(path)) for path, methods in paths.items() for method in methods}
    listed = re.findall(
        r"`(GET|POST|PUT|PATCH|DELETE) (/\S+?)`", "".join((DOCS / page).read_text() for page in PAGES)
    )
    assert {(method, unnamed(path)) for method, path in listed} == existing
