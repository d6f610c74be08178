"""The Python behind each panel of the page."""
