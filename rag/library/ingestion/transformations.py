"""A Python user's own steps in the ingestion pipeline, and what is kept of their results."""

import hashlib
import inspect
import json
import re
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, cast

from llama_index.core.schema import (
    BaseNode,
    MetadataMode,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
    TransformComponent,
)
from pydantic import PrivateAttr

from rag.characters import all_storable, storable
from rag.errors import InvalidInput, ReadError
from rag.library.ingestion.chunker import Chunk
from rag.models.encoders.embedder import Embedder
from rag.reading.blocks import SECTION_SEPARATOR, Block, Reading, placed
from rag.reading.timed import Timeline

Transformation = TransformComponent | Callable[[Sequence[TextNode]], Sequence[BaseNode]]

OWN_KEYS = ["file_name", "pages", "section"]  # of a passage's metadata


@dataclass
class DocumentRun:
    """What the steps know of one document, besides its nodes."""

    content_id: int
    reading: Reading
    embedder: Embedder
    chunks: dict[str, Chunk] = field(default_factory=dict)  # as they were split, by node id
    transformed: list[Block] | None = None  # the document's blocks, if the user's steps changed its text
    warnings: list[str] = field(default_factory=list)
    stored: int | None = None  # how many passages; None if the document has been deleted meanwhile

    @property
    def blocks(self) -> list[Block]:
        """As they are shown: what a transformation took out is not among them."""
        return self.reading.blocks if self.transformed is None else self.transformed


def passage_node(chunk: Chunk, document: BaseNode) -> TextNode:
    place = {"pages": list(chunk.pages), "section": SECTION_SEPARATOR.join(chunk.section)}
    return TextNode(
        text=chunk.text,
        start_char_idx=chunk.start,
        end_char_idx=chunk.end,
        metadata=document.metadata | place,
        excluded_embed_metadata_keys=OWN_KEYS,
        excluded_llm_metadata_keys=OWN_KEYS,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=document.node_id)},
    )


def fingerprint(transformations: Sequence[Transformation]) -> str:
    """Of their order, source code, fields, and the values that a function names. Empty if there are none."""
    parts: list[object] = list(transformations)
    for step in filter(inspect.isfunction, transformations):
        named = inspect.getclosurevars(step)
        parts += [step.__defaults__, sorted({**named.globals, **named.nonlocals}.items())]
    text = json.dumps(parts, default=_described, skipkeys=True)
    return f"+{hashlib.sha256(text.encode()).hexdigest()[:12]}" if parts else ""


def _described(value: Any) -> object:
    """The same in every process, which a `repr` with an address or a set in it is not."""
    if isinstance(value, TransformComponent):
        return type(value), value.to_dict()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, re.Pattern):
        return str(value.pattern), value.flags
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return type(value)
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):  # typed at a prompt, or built in
        return value.__qualname__


class UserStep(TransformComponent):
    """Its failure, or a result that cannot be stored, fails the one document."""

    name: str
    step: Callable[..., Any]
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)  # reading and OCR have a thread each

    @classmethod
    def of(cls, step: Transformation) -> Self:
        if not callable(step) or isinstance(step, type):
            raise InvalidInput(f"A transformation is a function or a TransformComponent, and not {step!r}.")
        return cls(name=getattr(step, "__name__", type(step).__name__), step=step)

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        try:
            with self._lock:
                result = self.step(nodes) if nodes else nodes
                result = list(result) if isinstance(result, Iterator) else result
        except BaseException as error:  # such as `sys.exit`, which would end the reading thread
            cause = storable(f"{type(error).__name__}: {error}"[:200])
            raise ReadError(f"The transformation “{self.name}” failed ({cause}).") from error
        if not (isinstance(result, list | tuple) and all(map(_is_passage, result))):
            raise ReadError(
                f"The transformation “{self.name}” must return a list of TextNodes, in whose metadata "
                "`pages` is a list of page numbers and `section` is text."
            )
        return result


def _is_passage(node: object) -> bool:
    if not (isinstance(node, TextNode) and isinstance(node.text, str)):
        return False
    pages = node.metadata.get("pages", [])
    are_pages = isinstance(pages, list) and all(isinstance(page, int) and page > 0 for page in pages)
    return are_pages and isinstance(node.metadata.get("section", ""), str)


class Realign(TransformComponent):
    """Makes the document's text that of the returned nodes, and warns of what cannot be kept.

    Table queries, outlines and the viewer read blocks and not passages. Were those left as they were read,
    text that a transformation took out would still be quoted, and sent to a model.
    """

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        run = kwargs["run"]
        kept = [_cleaned(node) for node in cast(Sequence[TextNode], nodes) if node.text.strip()]
        if run.chunks and not kept:
            run.warnings.append("The transformations left none of its text.")
        run.warnings += _losses(kept, run)
        before = [
            (each.text, SECTION_SEPARATOR.join(each.section), [*each.pages]) for each in run.chunks.values()
        ]
        if before == [(node.text, node.metadata["section"], node.metadata["pages"]) for node in kept]:
            for node, chunk in zip(kept, run.chunks.values(), strict=True):
                node.start_char_idx, node.end_char_idx = chunk.start, chunk.end
        else:
            run.transformed = _rebuild(kept, run)
        return kept


def _cleaned(node: TextNode) -> TextNode:
    """A copy, since a node that is returned twice has two places."""
    return node.model_copy(
        update={
            "text": storable(node.text),
            "metadata": {"pages": [], "section": ""} | all_storable(node.metadata),
            "excluded_embed_metadata_keys": [*node.excluded_embed_metadata_keys, *OWN_KEYS],
        }
    )


def _losses(nodes: Sequence[TextNode], run: DocumentRun) -> Iterator[str]:
    hidden = {key for node in nodes for key in node.excluded_embed_metadata_keys if key in node.metadata}
    if lost := sorted(hidden.difference(OWN_KEYS)):
        yield f"Metadata that is excluded from embedding is not kept: {', '.join(lost)}."
    if any(node.embedding is not None for node in nodes):
        yield "The embeddings that a transformation made are not kept. EMBEDDING_MODEL makes them."
    texts = {node.get_content(MetadataMode.EMBED) for node in nodes} - {c.text for c in run.chunks.values()}
    if long := sum(count > run.embedder.max_tokens for count in run.embedder.count_tokens(list(texts))):
        yield (
            f"{long:,} of its transformed passages are too long for the embedding model, "
            "so only keywords find their ends."
        )


def _rebuild(nodes: Sequence[TextNode], run: DocumentRun) -> list[Block]:
    """The nodes' lines as blocks, and each node's offsets in them.

    Where a node has kept its id and its number of lines, a heading or a table row stays one.
    """
    sources, timeline = _sources(run), Timeline.of(run.reading.blocks)
    renamed: dict[str, str] = {}  # what has become of each line and each section's title
    lines: list[tuple[Block, Block | None, str]] = []  # the block, its source, and what joins it to the last
    offset, reshaped = 0, False
    for node in nodes:
        texts, section = node.text.split("\n"), _titles(node.metadata["section"])
        old, header = sources.get(node.node_id, []), 0
        if len(old) == len(texts):
            chunk = run.chunks[node.node_id]
            renamed |= zip(chunk.section, section, strict=False)
            renamed |= zip(chunk.text.split("\n"), texts, strict=True)
            header = len(chunk.header.splitlines())
            del sources[node.node_id]
        else:
            old, reshaped = [None] * len(texts), True
        page = next(iter(node.metadata["pages"]), None)
        was = run.chunks.get(node.node_id)
        seconds = timeline.seconds(was.start, was.end) if was else None
        for number, (text, source) in enumerate(zip(texts[header:], old[header:], strict=True)):
            lines.append(
                (Block(text, page=page, section=section, seconds=seconds), source, "\n" if number else " ")
            )
        node.start_char_idx, node.end_char_idx = offset, offset + len("\n".join(texts[header:]))
        offset = node.end_char_idx + 1

    # A sum over only the rows that can still be told would be wrong, with nothing to show it.
    tables_lost = reshaped and any(each and each.kind == "row" for old in sources.values() for each in old)
    if tables_lost:
        run.warnings.append("A transformation changed its tables' lines, so they are only searched as text.")
    blocks: list[Block] = []
    for number, (block, source, joint) in enumerate(lines):
        if source and number and source is lines[number - 1][1]:
            block = replace(block, text=blocks.pop().text + joint + block.text)
        if source and not (tables_lost and source.kind == "row"):
            # Only through `renamed`, so that nothing is kept that no node holds.
            is_same = block.text == source.text
            block = replace(
                block,
                kind=source.kind,
                section=tuple(renamed[title] for title in source.section if title in renamed),
                header="\n".join(renamed[line] for line in source.header.splitlines() if line in renamed),
                caption=renamed.get(source.caption, ""),
                boxes=source.boxes if is_same else (),
                values=source.values if is_same else (),
                is_summary=source.is_summary,
                seconds=source.seconds,
            )
        blocks.append(block)
    return blocks


def _sources(run: DocumentRun) -> dict[str, list[Block | None]]:
    """For each line of each chunk, its block. None for a repeated table header, and for an overlap."""
    starts, sources, reached = [start for start, _ in placed(run.reading.blocks)], {}, 0
    for node_id, chunk in run.chunks.items():
        found: list[Block | None] = [None] * len(chunk.header.splitlines())
        offset = chunk.start
        for line in chunk.text.split("\n")[len(found) :]:
            is_repeat = offset + len(line) <= reached
            found.append(None if is_repeat else run.reading.blocks[bisect_right(starts, offset) - 1])
            offset += len(line) + 1
        sources[node_id], reached = found, chunk.end
    return sources


def _titles(section: str) -> tuple[str, ...]:
    return tuple(section.split(SECTION_SEPARATOR)) if section else ()
