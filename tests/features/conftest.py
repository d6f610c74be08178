from tests.support.scripted import settings, wire  # noqa: F401
