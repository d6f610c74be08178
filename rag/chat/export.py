"""A conversation as a Markdown file."""

from collections.abc import Sequence

from rag.chat.inert import closing_fence, inert
from rag.text.markdown import escape
from rag.types import Message, Source

ENDINGS = {
    "truncated": "The answer was cut off at the model's length limit.",
    "refused": "The model declined to answer.",
    "stopped": "The answer was stopped.",
}


def to_markdown(title: str, messages: Sequence[Message]) -> str:
    parts = [f"# {escape(title)}"]
    for message in messages:
        if message.role == "user":
            parts.append(f"## {escape(' '.join(message.content.split()))}")
            continue
        parts.append(inert(message.content) + closing_fence(message.content))
        parts += [f"*{escape(remark)}*" for remark in _remarks(message) if remark]
        if message.sources:
            parts += ["### Sources", *map(_source, message.sources)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _remarks(message: Message) -> list[str | None]:
    if message.answer is None:
        return []
    ending = message.error.message if message.error else ENDINGS.get(message.answer.outcome)
    return [ending, message.answer.coverage, message.answer.notice]


def _source(source: Source) -> str:
    place = f"{source.place}, {source.section}" if source.section else source.place
    quote = "\n>\n".join(f"> {escape(line.strip())}" for line in source.text.splitlines() if line.strip())
    return f"**[{source.n}]** {escape(place)}\n\n{quote}"
