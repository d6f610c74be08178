"""Any server that copies OpenAI's API, at an address that the user gives."""

from rag.vendors import SMALL, Vendor

VENDOR = Vendor("compatible", "OpenAI-compatible server", SMALL, place=90)
