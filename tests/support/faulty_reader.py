"""A reader for ReaderProcess that misbehaves as the file's name tells it to."""

import os
import re
import sys
import time

from rag.errors import ReadError
from rag.reading.blocks import Block, Reading


def read(path, name, progress, unpack_to):
    match name:
        case "crash":
            os._exit(9)
        case "hang":
            progress(0.5)
            time.sleep(60)
        case "hang holding the interpreter lock":
            progress(0.5)
            re.match(r"(a+)+$", "a" * 33 + "b")
        case "swell":
            _ballast = b"x" * 200 * 2**20
            time.sleep(60)
        case "slow":
            for step in range(12):
                time.sleep(0.1)
                progress(step / 12)
        case "noisy":
            print('{"error": "printed"}', flush=True)
            os.write(1, b"\xff half a line")
            sys.stderr.write("x" * 200_000)
            sys.stdin.read()
        case "bug":
            raise KeyError("width")
        case "refuse":
            raise ReadError("The file is empty.")
    return Reading([Block(str(os.getpid()))])
