"""`.env.example` and docs/settings.md stay in step with rag/settings.py."""

import re

import pytest

from rag.settings import Settings
from rag.vendors import VENDORS
from tests.support.server import ROOT

# A provider that someone has added for their own use is not in the manual, and need not be listed.
MANUAL = (ROOT / "docs/providers.md").read_text("utf-8")
UNSHIPPED = {
    vendor.variable(suffix)
    for vendor in VENDORS.values()
    if f"\n| `{vendor.name}` |" not in MANUAL
    for suffix in ("MODEL", "API_KEY", "BASE_URL")
}
DEFAULTS = {
    Settings.variable(name): "" if field.default_factory or field.default is None else str(field.default)
    for name, field in Settings.model_fields.items()
    if Settings.variable(name) not in UNSHIPPED
}


@pytest.mark.parametrize(
    ("file", "pattern"),
    [(".env.example", r"^# ([A-Z_]+)=(.*)$"), ("docs/settings.md", r"^\| `([A-Z_]+)` \| (?:`(.*?)`)?")],
)
def test_every_variable_is_listed_once_with_its_default(file, pattern):
    listed = re.findall(pattern, (ROOT / file).read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(DEFAULTS.items())
