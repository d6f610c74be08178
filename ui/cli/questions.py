"""`rag search` and `rag ask`."""

import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from rag.chat.transcript import excerpt, nearest_heading
from rag.errors import InvalidInput, Unavailable
from rag.events import Error
from rag.grounding.tally import LABELS, doubted, tally, why
from rag.library.about.wording import taken_to_mean
from rag.settings import Settings
from rag.text.markdown import unescape
from rag.text.wording import count
from rag.types import Answer, Failure, Filters, Passage, ScoredPassage, Sentence, Source, Step
from rag.vendors import OLLAMA, QUOTES
from ui.cli import output
from ui.cli.client import Client
from ui.cli.export import write_word
from ui.cli.progress import live_draft, watching_models

UNFINISHED = {
    "truncated": "The answer was cut off at the model's limit. A higher LLM_MAX_TOKENS gives it more room.",
    "refused": "The model refused to answer.",
    "stopped": "The answer was stopped before its end.",
}
TO_GET_A_MODEL = (
    f"To have it written: `ollama pull {OLLAMA.preferred[0]}` and --provider ollama, which keeps the text "
    "with Ollama. Or set GROQ_API_KEY and give --provider groq, which sends it to Groq."
)
EXCERPT_CHARACTERS = 200
BROKEN_OFF = Failure(type=Unavailable.type, message="Footnote stopped before the answer was finished.")


def search(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client, watching_models(client):
        collection = client.collection(args.collection)
        asked = {"query": args.query, "collection": collection, "documents": args.documents, **filters(args)}
        asked["mode"] = args.mode
        found = client.post("/rag/search", json=asked | ({"size": args.size} if args.size else {}))
    if args.json:
        output.result_json(found)
        return 0
    if not found["passages"]:
        output.remark("Nothing was found. `rag docs` lists what there is to search.")
    for rank, passage in enumerate(map(ScoredPassage.model_validate, found["passages"]), start=1):
        output.result(f"{rank}. {_where(passage)}  (score {passage.score:.3f})")
        output.result(textwrap.indent(passage.text, "   ") + "\n")
    return 0


def ask(settings: Settings, args: Namespace, show: Callable[[Answer], None] | None = None) -> int:
    """`show` takes the place of printing the answer."""
    with Client(settings) as client:
        provider, model = client.provider_and_model(args.provider, args.model)
        # A conversation stays in its own collection, whatever the default is.
        collection = args.collection if args.conversation else client.collection(args.collection)
        question = {
            "question": args.question,
            "collection": collection,
            "documents": args.documents,
            "conversation_id": args.conversation,
            "provider": provider,
            "model": model,
            "route": args.route,
            "research": args.research,
            "widen": args.widen,
            "wait": args.wait,
            **filters(args),
            **({"mode": args.mode} if args.mode else {}),
        }
        with closing(client.events("/rag/stream", question)) as events:
            ending = _follow(client, events, live=output.is_terminal(sys.stdout) and not args.json)
        answer = ending.partial if isinstance(ending, Error) else ending
        if args.json:
            output.result_json(ending.model_dump(mode="json"))
        elif answer and not show:
            print_answer(answer, are_pictures_saved=bool(args.pictures))
        if answer and args.pictures:
            _save_pictures(client, answer, args.pictures)
        if args.output and answer and answer.conversation_id and answer.message_id:
            write_word(client, args.output, answer.conversation_id, answer.message_id)
            output.remark(f"Wrote {args.output}.")
    if answer and show:
        show(answer)
    complaint = ending.error.message if isinstance(ending, Error) else UNFINISHED.get(ending.outcome)
    if complaint:
        output.remark(f"rag: {complaint}")
    return 1 if complaint else 0


def filters(args: Namespace) -> dict[str, Any]:
    return Filters.model_validate(args, from_attributes=True).model_dump(mode="json")


def _follow(client: Client, events: Iterable[tuple[str, Any]], *, live: bool) -> Answer | Error:
    """Shows what happens until the last event, and then takes it off the screen."""
    written, waiting, draft = "", False, None
    steps: list[Step] = []
    with ExitStack() as showing:
        showing.enter_context(watching_models(client))
        for name, data in events:
            if name == "done":
                return Answer.model_validate(data)
            if name == "error":
                return Error.model_validate(data)
            if name == "token":
                written += data["text"]
            if name == "step":
                written, steps = "", [*steps, Step.model_validate(data)]
            if name in ("sources", "step") and live and not draft:  # the search is over, and any download
                showing.close()
                draft = showing.enter_context(live_draft())
            if draft:
                draft.text, draft.status = written, data["message"] if name == "status" else ""
                draft.steps = [step.summary for step in steps]
            elif name == "status":
                if data["stage"] == "waiting" and not waiting:  # one line, not each second's
                    output.remark(data["message"])
                waiting = data["stage"] == "waiting"
    return Error(
        error=BROKEN_OFF, partial=Answer(answer=written, outcome="stopped", provider="", steps=steps)
    )


def _save_pictures(client: Client, answer: Answer, folder: Path) -> None:
    for picture in answer.pictures:
        route = picture.url.partition("?")[0]
        path = folder / f"{picture.version[:8]}-{picture.page}-{route.rpartition('/')[2]}.jpg"
        drawn = client.download(route, version=picture.version)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(drawn)
        except OSError as error:
            raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from error
        output.remark(f"Saved [{picture.n}] as {path}")


def print_answer(answer: Answer, are_pictures_saved: bool = False) -> None:
    # Quotes are escaped for Markdown; a model's backslashes may be code.
    if text := unescape(answer.answer) if answer.provider == QUOTES else answer.answer:
        output.result(text)
    if answer.sources:
        output.result("\nSources:")
    for source in answer.sources:
        output.result(f"[{source.n}] {_where(source)}")
    if heading := nearest_heading(answer):
        output.result(f"\n{heading}:")
        for source in answer.nearest:
            output.result(f"- {_where(source)}\n  {output.one_line(excerpt(source, answer))}")
    print_verdicts(answer.answer, answer.sentences, [*answer.sources, *answer.nearest])
    _print_review(answer)
    if answer.steps:
        output.result(f"\nResearched in {count(len(answer.steps), 'step')}:")
    for number, step in enumerate(answer.steps, start=1):
        output.result(f"{number}. {output.one_line(step.summary)}")
    remarks = [remark for remark in (answer.coverage, answer.notice) if remark]
    if focus := taken_to_mean(answer):
        remarks.insert(0, f"{output.one_line(focus)} To search all documents: --widen")
    if answer.pictures and not are_pictures_saved:
        remarks.append(f"To save its {count(len(answer.pictures), 'picture')}: --pictures FOLDER")
    if answer.needs_model:
        remarks.append(TO_GET_A_MODEL)
    if answer.conversation_id:
        remarks.append(f"To follow up: --conversation {answer.conversation_id}")
    if remarks:
        output.result("\n" + "\n".join(remarks))


def print_verdicts(
    text: str, sentences: Sequence[Sentence], sources: Sequence[Source], lead: str = "\n"
) -> None:
    if counted := tally(sentences, text):
        output.result(lead + output.one_line(counted.line))
    places = {source.n: source.place for source in sources}
    for sentence in doubted(sentences):
        output.result(f"- {LABELS[sentence.verdict]}: {output.one_line(sentence.text)}")
        quotes = [f"{places[x.n]}: {_excerpt(x.text)}" for x in sentence.evidence if x.n in places]
        for line in (*why(sentence), *quotes[:1]):
            output.result(f"  {output.one_line(line)}")


def _print_review(answer: Answer) -> None:
    if review := answer.review:
        result = "passed" if review.passed else "not passed"
        output.result(f"\nSecond opinion of {review.model}: {result}, {review.score:.0%}")
        for finding in (*review.issues, *review.suggestions):
            output.result(f"- {output.one_line(finding)}")


def _excerpt(text: str) -> str:
    text = output.one_line(text)
    return text if len(text) <= EXCERPT_CHARACTERS else f"{text[:EXCERPT_CHARACTERS].rstrip()}…"


def _where(passage: Passage) -> str:
    if isinstance(passage, Source) and passage.calculation:
        return output.one_line(passage.calculation.line)
    if isinstance(passage, Source) and passage.picture:
        return output.one_line(f"{passage.place}: {passage.picture.name}")
    return output.one_line(f"{passage.place}: {passage.section}" if passage.section else passage.place)
