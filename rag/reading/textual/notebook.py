"""Jupyter notebooks: prose, code, and the text that the code put out."""

from collections.abc import Iterator
from typing import Any

from rag.reading.blocks import Reading
from rag.reading.parts import Part, struck_warnings, to_blocks
from rag.reading.textual.formatting import Strikes
from rag.reading.textual.html import fragment_parts
from rag.reading.textual.markdown import markdown_parts


def read_notebook(notebook: dict[str, Any]) -> Reading:
    strikes = Strikes()
    blocks = to_blocks(_parts(notebook, strikes))
    return Reading(blocks, warnings=struck_warnings(strikes.count))


def _parts(notebook: dict[str, Any], strikes: Strikes) -> Iterator[Part]:
    for sheet in notebook.get("worksheets") or [notebook]:  # version 3 has worksheets
        for cell in sheet.get("cells", []):
            source = _joined(cell.get("source") or cell.get("input"))
            match cell.get("cell_type"):
                case "markdown":
                    yield from markdown_parts(source, strikes)
                case "heading":
                    yield Part(source, "heading", cell.get("level", 1))
                case _:
                    yield Part(source, "code")
            for output in cell.get("outputs", []):
                yield from _output_parts(output, strikes)


def _output_parts(output: dict[str, Any], strikes: Strikes) -> list[Part]:
    data = output.get("data", {})
    if "ename" in output:
        return [Part(f"{output['ename']}: {output.get('evalue', '')}", "code")]
    if "text/markdown" in data:
        return markdown_parts(_joined(data["text/markdown"]), strikes)
    if parts := fragment_parts(_joined(data.get("text/html")), strikes):
        return parts
    if any(kind.startswith("image/") for kind in data):
        return []  # its text is only "<Figure size 640x480>"
    return [Part(_joined(output.get("text") or data.get("text/plain")), "code")]


def _joined(lines: str | list[str] | None) -> str:
    return "".join(lines or "")
