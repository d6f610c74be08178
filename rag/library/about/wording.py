"""In words: what a document is, and which ones a question was taken to mean."""

from rag.types import About, Answer

MOST_NAMES = 3
MOST_DOCUMENTS = 5


def what_and_when(about: About) -> list[str]:
    kind = about.kind or ""
    return [each for each in (kind[:1].upper() + kind[1:], about.period or about.date) if each]


def whose(about: About) -> str:
    """Its first names, less those that only shorten another. A paper is better known by its title."""
    if about.kind == "paper" or not about.names:
        return about.title or ""
    shown: list[str] = []
    for name in about.names:
        if name not in about.roles and not any(name.casefold() in each.casefold() for each in shown):
            shown.append(name)
    return "; ".join(shown[:MOST_NAMES])


def facts(about: About) -> list[tuple[str, str]]:
    """All that is known, each with its label."""
    fields = about.model_dump(exclude={"roles"}) | {"names": "; ".join(about.names)}
    return [*((field.title(), value) for field, value in fields.items() if value), *about.roles.items()]


def taken_to_mean(answer: Answer) -> str | None:
    names = [document.name for document in answer.focus]
    others = len(names[MOST_DOCUMENTS:]) + answer.more_in_focus
    more = f" and {others:,} more" if others else ""
    return f"Taken to mean: {', '.join(names[:MOST_DOCUMENTS])}{more}." if names else None
