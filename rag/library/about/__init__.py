"""What each document is: worked out from its text with no model, and corrected by its users."""
