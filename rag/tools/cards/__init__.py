"""Study cards: making and checking them, marking an answer to one, and their file for Anki."""


def request_for(subject: str | None, count: int | None = None) -> str:
    """In words that the `cards` route reads without guessing."""
    return (f"{count} study cards" if count else "Study cards") + (f" on: {subject}" if subject else "")
