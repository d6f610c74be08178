"""The cells of tables, the words that name them, and the arithmetic over them."""
