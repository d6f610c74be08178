"""A package, so that one browser can last for just these tests."""
