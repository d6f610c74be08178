"""Shows a passage where it stands: on its page, or in the text around it."""
