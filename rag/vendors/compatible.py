"""Any server that copies OpenAI's API, at an address that the user gives."""

from rag.vendors import EVERY_MODEL, SMALL, Vendor

VENDOR = Vendor(
    "compatible",
    "OpenAI-compatible server",
    SMALL,
    capabilities={"tools": EVERY_MODEL, "schema": EVERY_MODEL},
    place=90,
)
