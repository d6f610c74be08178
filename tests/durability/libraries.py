"""A small library with something of everything, and a way to see all that a library holds."""

import asyncio
import hashlib
import io

from rag.evaluation.types import Case, RunPlan
from rag.teams.access import Share
from rag.types import LOCAL_USER, Column
from tests.support.asking import ask, passages_for
from tests.support.evaluating import ended
from tests.support.files import zipped
from tests.support.teams import PASSWORD
from tests.support.waiting import eventually

FILES = {
    "mooring.md": "# Moorings\n\nA mooring costs $12 a night.\n\n# Fuel\n\nDiesel is sold on Fridays.\n",
    "Straße/蜂.txt": "The hives are inspected every ninth day in summer.\n",
    "sales.csv": "Region,Revenue\nNorth,10\nSouth,20\nNorth,3\n",
    "empty.txt": "",
}


def put(services, name, content, collection=None):
    data = content.encode() if isinstance(content, str) else content
    return services.library.add(LOCAL_USER, name, io.BytesIO(data), collection)


def all_documents(services):
    library = services.library
    return [
        each
        for found in library.collections(LOCAL_USER)
        for each in library.documents(LOCAL_USER, found.name)
    ]


def settle(services):
    def is_settled():
        return all(document.status in ("ready", "failed") for document in all_documents(services))

    eventually(is_settled)


def stock(services):
    for name, content in FILES.items():
        put(services, name, content)
    put(services, "copy.md", FILES["mooring.md"], "Harbour")
    put(services, "post.zip", zipped({"tides.txt": b"High tide is at noon on the quay."}), "Harbour")
    settle(services)
    copy = next(document for document in all_documents(services) if document.name == "copy.md")
    services.library.correct(LOCAL_USER, copy.id, {"kind": "price list", "names": ["Hafen Süd"]})
    services.preferences.set(LOCAL_USER.id, "colour", "grün")

    async def use():
        first = await ask(services, "What does a mooring cost?")
        await ask(services, "What is the total revenue in the North?", conversation_id=first.conversation_id)
        tide = await ask(services, "When is high tide?", collection="Harbour")
        asked, _ = services.conversations.messages(LOCAL_USER, tide.conversation_id)
        await ask(services, "When is the tide high?", conversation_id=tide.conversation_id, replaces=asked.id)
        services.evaluations.marks.mark(LOCAL_USER, first.conversation_id, first.message_id, right=True)
        plan = RunPlan(
            name="Fees", questions=[Case(id="fee", question="What does a mooring cost?", answers=["$12"])]
        )
        services.evaluations.saved.save(LOCAL_USER, plan)
        (run,) = await services.evaluations.start(LOCAL_USER, plan)
        assert ended(services.evaluations, run).status == "done"

    asyncio.run(use())
    columns = [Column(name="Fee", question="What does a mooring cost?"), Column(name="Größe")]
    grid = services.grids.create(LOCAL_USER, columns[:1], name="Fees", documents=["mooring.md", "empty.txt"])
    assert services.grids.wait(LOCAL_USER, grid.id, 120).status == "done"
    services.grids.add_columns(LOCAL_USER, grid.id, columns[1:], start=False)
    services.grids.correct(LOCAL_USER, grid.id, "mooring.md", "Fee", "twelve dollars")
    services.grids.review(LOCAL_USER, grid.id, "mooring.md", "Fee")


def add_team(services):
    for name in ("ada", "ben"):
        services.accounts.add(LOCAL_USER, name, PASSWORD)
    services.sharing.set(LOCAL_USER, "Harbour", Share(user="ben", access="read"))
    # Past the service, which wants a real path, and that would name the computer.
    harbour = services.library.collection_id(LOCAL_USER, "Harbour")
    services.library._catalog.synced.ensure(harbour, "/media/harbour", LOCAL_USER.id)


def team(services):
    """Nothing for a library without accounts."""
    if not services.sessions.required():
        return {}
    ben = services.sessions.identify(services.sessions.sign_in("ben", PASSWORD, "here"))
    return {
        "accounts": [[each.name, each.is_admin] for each in services.accounts.all(ben)],
        "shared": [[each.name, each.access] for each in services.library.collections(ben) if each.owner],
        "folders": [[each.path, each.collection] for each in services.folders.listed(LOCAL_USER)],
    }


def versions(messages):
    """Nothing for a conversation that has one version of each turn."""
    counts = [len(message.versions) for message in messages[::2]]
    return {"versions": counts} if set(counts) != {1} else {}


def corrections(document):
    return document.about.model_dump(include=set(document.corrected))


def grids(services):
    """Nothing for a library without one."""

    def cell(each):
        quoted = [each.quote and each.quote.text, [source.text for source in each.sources]]
        return [each.state, each.value, each.found, each.corrected, each.reviewed, *quoted]

    held = [
        {
            "name": grid.name,
            "status": grid.status,
            "columns": [[each.name, each.question, each.type] for each in grid.columns],
            "rows": {row.document: [cell(each) for each in row.cells] for row in grid.rows},
        }
        for grid in (services.grids.get(LOCAL_USER, each.id) for each in services.grids.list(LOCAL_USER))
    ]
    return {"grids": held} if held else {}


def inventory(services):
    """As JSON. What it gives for an existing library must not change: stored folders are compared with it."""
    library, conversations, evaluations = services.library, services.conversations, services.evaluations
    return {
        "documents": [
            {
                **document.model_dump(
                    mode="json", include={"id", "name", "collection", "parent_id", "added_at"}
                ),
                "status": document.status,
                **({"corrected": fields} if (fields := corrections(document)) else {}),
                "file": hashlib.sha256(library.original(LOCAL_USER, document.id)[0].read_bytes()).hexdigest(),
                "passages": [passage.text for passage in library.passages(LOCAL_USER, document.id)],
            }
            for document in all_documents(services)
        ],
        "conversations": [
            {
                "title": conversation.title,
                "collection": conversation.collection,
                "messages": [
                    [message.role, message.content, [source.text for source in message.sources]]
                    for message in conversations.messages(LOCAL_USER, conversation.id)
                ],
                **versions(conversations.messages(LOCAL_USER, conversation.id)),
                "marks": [mark.right for mark in evaluations.marks.of(LOCAL_USER, conversation.id)],
            }
            for conversation in conversations.list(LOCAL_USER)
        ],
        "runs": [
            [[each.question, each.answer, each.correct] for each in evaluations.results(LOCAL_USER, run.id)]
            for run in evaluations.runs(LOCAL_USER)
        ],
        "saved": [saved.name for saved in evaluations.saved.all(LOCAL_USER)],
        "preference": services.preferences.get(LOCAL_USER.id, "colour"),
        **team(services),
        **grids(services),
    }


def best_match(services, query, collection=None):
    return passages_for(services, query, collection=collection, size=1)[0].document


def fingerprint(folder):
    """Of every file but the lock."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("lock"))
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
