"""The one place that holds the version. The build reads it from here."""

__version__ = "0.1.0"
