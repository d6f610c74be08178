"""Hold a conversation, in which a follow-up leans on the question before. See docs/python.md for set-up."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rag import Footnote, Settings

SAMPLE = Path(__file__).parent / "sample"

with TemporaryDirectory() as folder:
    settings = Settings.from_env(data_dir=folder)

    with Footnote(settings) as footnote:
        footnote.ingest(SAMPLE)
        chat = footnote.chat()
        for question in ("For how long may I borrow a ladder?", "And what is the deposit?"):
            print(f"> {question}\n{chat.ask(question).answer}\n")

    # The conversation is stored, so a later program can take it up.
    with Footnote(settings) as footnote:
        resumed = footnote.chat(conversation_id=chat.conversation_id)
        print(f"Reopened, with {len(resumed.chat_history)} messages.\n")
        question = "What about a power drill?"
        print(f"> {question}\n{resumed.ask(question).answer}")
