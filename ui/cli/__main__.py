"""`python -m ui.cli`: the `rag` command, where it is not installed."""

import sys

from ui.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
