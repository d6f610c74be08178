"""A stock Gradio chat over Footnote: attach files, pick a provider, and ask. See docs/python.md."""

import html
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import gradio as gr

from rag import Footnote, Settings, events

PROVIDERS = ["quotes", "ollama", "groq", "openai", "anthropic", "compatible"]


def respond(message: dict, history: list, provider: str, conversation_id: str | None) -> Iterator[tuple]:
    """Yields the reply so far, and the id of the conversation, which Gradio keeps for each tab."""
    for document in footnote.ingest(*message["files"]):
        if document.error:
            gr.Warning(html.escape(f"{document.name}: {document.error}"))
    if not message["text"].strip():
        yield "Added. What would you like to know?", conversation_id
        return
    text, conversation_id = "", conversation_id if history else None
    for event in footnote.stream(message["text"], provider=provider, conversation_id=conversation_id):
        match event:
            case events.StepTaken():
                text = ""  # what came before a step was no part of the answer
            case events.Token():
                text += event.text
                yield text, conversation_id
            case events.Done():
                sources = [f"- [{source.n}] {source.place}" for source in event.sources]
                yield "\n".join([event.answer, "", *sources]), event.conversation_id
            case events.Error():
                yield event.error.message, conversation_id


with TemporaryDirectory() as folder, Footnote(settings := Settings.from_env(data_dir=folder)) as footnote:
    conversation = gr.State()
    picker = gr.Dropdown(PROVIDERS, value=settings.llm_provider or "quotes", label="Provider")
    gr.ChatInterface(
        respond,
        title="Footnote",
        multimodal=True,
        textbox=gr.MultimodalTextbox(file_count="multiple", placeholder="Attach files, and ask about them"),
        additional_inputs=[picker, conversation],
        additional_inputs_accordion=gr.Accordion("Settings", open=True),
        additional_outputs=[conversation],
        analytics_enabled=False,
    ).launch()
