"""What an operator sees: logs, metrics, readiness, the doctor, and who gets the text."""
