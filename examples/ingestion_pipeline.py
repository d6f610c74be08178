"""Add your own steps to the LlamaIndex ingestion pipeline. See docs/python.md for set-up."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rag import Footnote, Settings

SAMPLE = Path(__file__).parent / "sample"


def redact(nodes: list[Any]) -> list[Any]:
    """Takes and gives a document's passages, as LlamaIndex `TextNode`s. A `TransformComponent` works too."""
    for node in nodes:
        node.text = re.sub(r"\$\d+", "[price]", node.text)
    return nodes


with TemporaryDirectory() as folder:
    settings = Settings.from_env(data_dir=folder)
    with Footnote(settings, transformations=[redact]) as footnote:
        footnote.ingest(SAMPLE)
        print(footnote.search("How much does membership cost?")[0].text)
