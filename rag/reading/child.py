"""The process that `ReaderProcess` starts. It answers each JSON line of requests with JSON lines."""

import faulthandler
import gc
import json
import os
import pkgutil
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from rag.errors import FootnoteError
from rag.reading.blocks import Progress, Reading

BATCH_BLOCKS = 5000
QUIET_SECONDS = 0.1  # between reports on files that were asked for together
YOUNG_OBJECTS = 20_000  # between looks for garbage. A reader keeps most of what it makes.


def serve(reader: str, stall_seconds: float) -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    incoming, outgoing = _private_pipes()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    def send(**message: Any) -> None:
        outgoing.write(json.dumps(message).encode() + b"\n")
        outgoing.flush()

    reported = -QUIET_SECONDS

    def report(share: float) -> None:
        # Native code that hangs can block every Python thread, `_listen` too. This timer needs none, so
        # the process still ends if its parent is gone.
        faulthandler.dump_traceback_later(stall_seconds * 2 + 1, exit=True, file=2)
        send(progress=float(share))

    def report_rarely(share: float) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > QUIET_SECONDS:
            reported = now
            report(share)

    def send_reading(reading: Reading) -> None:
        members = [(member.name, str(member.path)) for member in reading.members]
        last = (len(reading.blocks) - 1) // BATCH_BLOCKS * BATCH_BLOCKS
        for start in range(0, last, BATCH_BLOCKS):  # a whole copy might not fit in memory
            send(blocks=Reading(reading.blocks[start : start + BATCH_BLOCKS]).to_json())
        reading.blocks = reading.blocks[last:]
        send(reading=reading.to_json(), members=members)

    def answer(request: dict[str, Any], progress: Progress) -> None:
        progress(0)
        try:
            path = Path(request["path"])
            if "function" in request:
                arguments = request["arguments"] + ([progress] if request["reports"] else [])
                send(result=pkgutil.resolve_name(request["function"])(path, *arguments))
            elif "pages" in request:
                from rag.reading.formats import recognize_file  # a PDF's helper starts sooner without it

                send_reading(recognize_file(path, request["pages"], progress))
            else:
                folder = request["unpack_to"]
                send_reading(read(path, request["name"], progress, Path(folder) if folder else None))
        except FootnoteError as error:
            send(error=_encodable(error.message))
        except MemoryError:
            send(error="The computer ran out of memory while reading this file. Split the file.")
        except Exception as error:
            cause = _encodable(f"{type(error).__name__}: {error}"[:200])
            send(error=f"The reader failed on this file ({cause}). The file may be damaged.")

    read = pkgutil.resolve_name(reader)
    send(ready=True)
    while True:
        asked, reported = json.loads(requests.get()), -QUIET_SECONDS
        for request in asked:
            answer(request, report if len(asked) == 1 else report_rarely)
        faulthandler.cancel_dump_traceback_later()


def _private_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes away from standard input and output, where a library might read or print."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return pipes


def _listen(incoming: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    for line in incoming:
        requests.put(line)
    os._exit(0)  # the pipe closes when the parent ends, however it ends


def _encodable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
