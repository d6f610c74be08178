"""Archives and mail, whose files become documents of their own."""
