"""Print an answer as it is written. See docs/python.md for set-up."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rag import Footnote, Settings, events

SAMPLE = Path(__file__).parent / "sample"

with TemporaryDirectory() as folder, Footnote(Settings.from_env(data_dir=folder)) as footnote:
    footnote.ingest(SAMPLE)

    for event in footnote.stream("In which month is the library closed?"):
        match event:
            case events.Status():
                print(f"({event.message})")
            case events.StepTaken():
                print(f"\n({event.summary})")  # any tokens before it were no part of the answer
            case events.Token():
                print(event.text, end="", flush=True)
            case events.Done():
                # Tokens are provisional: this is the text to keep, with its citations mended.
                print(f"\n\nFinal ({event.outcome}): {event.answer}")
                for source in event.sources:
                    print(f"[{source.n}] {source.place}")
            case events.Error():
                sys.exit(event.error.message)
