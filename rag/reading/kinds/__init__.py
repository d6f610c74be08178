"""Each module sets `FORMATS`. All are imported for the first file, so none imports a parser at its top."""
