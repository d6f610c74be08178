import re
from pathlib import Path

from ui.api.app import create_api

MANUAL = Path(__file__).parents[2] / "docs/api.md"


def test_the_manual_lists_exactly_the_routes_that_exist(services):
    def unnamed(path):
        return re.sub(r"\{\w+\}", "{}", path)

    paths = create_api(services).openapi()["paths"]
    existing = {(method.upper(), unnamed(path)) for path, methods in paths.items() for method in methods}
    listed = re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/\S+?)`", MANUAL.read_text("utf-8"))
    assert {(method, unnamed(path)) for method, path in listed} == existing
