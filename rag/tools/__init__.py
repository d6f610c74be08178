"""What can be done with documents. Each tool takes a user's scope and arguments, and gives evidence."""
