"""Review grids: a row for each document, a column for each question, and every cell cited."""
