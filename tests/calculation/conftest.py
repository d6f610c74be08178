from tests.support.scripted import wire  # noqa: F401
