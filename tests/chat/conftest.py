from tests.support.scripted import capable, settings, wire  # noqa: F401
