"""Word processors, slides and e-books."""
