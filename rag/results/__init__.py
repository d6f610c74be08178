"""An answer's table as a chart, and as files."""
