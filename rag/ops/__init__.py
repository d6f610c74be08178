"""What an operator sees of a whole library: logs, the doctor, and who gets the text."""
