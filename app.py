"""Starts Footnote: the same as `rag serve`. The wiring is in `ui/server.py`."""

import sys

from ui.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
