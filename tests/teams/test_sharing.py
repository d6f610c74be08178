import io
import re

import pytest

from rag.errors import Forbidden, InvalidInput, NotFound
from rag.evaluation.types import Case, Configuration, RunPlan
from rag.teams.access import Share
from rag.types import Question
from tests.support.waiting import eventually
from ui.cli.users import _right
from ui.web.panels.team import TeamActions

SHARED = "ada/Harbour"
QUESTION = "What does a mooring cost?"


@pytest.fixture
def fees(team, add):
    return add("fees.txt", "A mooring costs $12 a night.", "Harbour")


@pytest.fixture
def share(services, team):
    return lambda name, access: services.sharing.set(team[0], "Harbour", Share(user=name, access=access))


async def ask(services, user, question=QUESTION, **fields):
    return [event async for event in services.chat.stream(user, Question(question=question, **fields))][-1]


def upload(services, user, collection, name="tides.txt", data=b"High tide is at noon."):
    return services.library.add(user, name, io.BytesIO(data), collection)


async def test_a_reader_asks_and_follows_up_until_the_share_ends(services, team, fees, share):
    _, ben, cy = team
    share("ben", "read")
    assert [(each.name, each.access, each.documents) for each in services.library.collections(ben)] == [
        ("My documents", "own", 0),
        (SHARED, "read", 1),
    ]
    assert services.library.document(ben, fees.id).collection == SHARED
    first = await ask(services, ben, collection=SHARED)
    assert "$12" in (await ask(services, ben, conversation_id=first.conversation_id)).answer
    assert services.conversations.list(team[0]) == []
    assert (await ask(services, cy, collection=SHARED)).error.type == "not_found"  # though it is cached

    assert services.conversations.list(ben)[0].collection == SHARED
    share("ben", "none")
    assert services.conversations.list(ben)[0].collection == "ada/(no longer shared)"
    assert (await ask(services, ben, conversation_id=first.conversation_id)).error.type == "not_found"
    assert services.viewer.place(ben, first.sources[0]).file == "gone"
    assert services.forgetting.leftovers(ben, remove=True).answers == 2


def test_a_writer_changes_documents_but_not_the_collection(services, team, fees, share):
    ada, ben, cy = team
    share("*", "read")
    share("ben", "write")
    added = upload(services, ben, SHARED)
    services.library.remove(ben, fees.id)
    assert [each.id for each in services.library.documents(ada, SHARED)] == [added.id]
    for attempt in (
        lambda: upload(services, cy, SHARED),
        lambda: services.library.rename(cy, added.id, "mine.txt"),
        lambda: services.library.rename_collection(ben, SHARED, "Mine"),
        lambda: services.library.delete_collection(ben, SHARED),
        lambda: services.sharing.set(ben, SHARED, Share(user="cy", access="write")),
    ):
        with pytest.raises(Forbidden):
            attempt()


def test_a_name_never_leads_into_the_wrong_collection(services, team, fees, share):
    ada, ben, cy = team
    share("ben", "write")
    with pytest.raises(NotFound, match=f"“{SHARED}” is shared with you"):
        services.library.documents(ben, "Harbour")
    assert upload(services, ben, "Harbour").collection == "Harbour"
    assert len(services.library.documents(ada, "Harbour")) == 1
    with pytest.raises(NotFound):
        upload(services, cy, SHARED)
    with pytest.raises(InvalidInput, match="begins with “ada/”"):
        services.library.create_collection(cy, SHARED)
    assert upload(services, cy, "2024/Q1").collection == "2024/Q1"
    longest = services.library.rename_collection(ada, "Harbour", "x" * 200)
    assert len(services.library.documents(ben, f"ada/{longest}")) == 1
    with pytest.raises(InvalidInput, match="200 characters"):
        upload(services, cy, "x" * 201)


def test_reindex_covers_what_one_may_write_to_and_for_an_administrator_all(services, team, add, share):
    ada, ben, cy = team

    def retried_by(user):
        eventually(lambda: not any(services.library.queue_depth().values()))
        return services.library.reindex(user)

    add("empty.txt", "", "Harbour")
    upload(services, cy, None, "blank.txt", b" ")
    share("ben", "read")
    assert retried_by(ben) == 0
    share("ben", "write")
    assert [retried_by(user) for user in (ben, cy, ada)] == [1, 1, 2]


async def test_the_same_bytes_tell_nothing_of_their_other_holder(services, team, fees):
    ben = team[1]
    await ask(services, team[0], collection="Harbour")
    own = upload(services, ben, None, "mine.txt", b"A mooring costs $12 a night.")
    answer = await ask(services, ben)
    assert [source.document_id for source in answer.sources] == [own.id]
    assert not any(hers in answer.model_dump_json() for hers in ("fees.txt", fees.id, "Harbour"))


async def test_removing_ones_own_quotes_leaves_anothers_answer_in_progress(services, team, fees):
    ada, ben, _ = team
    answer = await ask(services, ada, collection="Harbour")
    exchange = services.conversations.exchange(ada, Question(question=QUESTION), None)
    services.conversations.redact(ben, lambda version: True, only_count=False)
    exchange.save(answer)
    assert "$12" in services.conversations.messages(ada, exchange.conversation_id)[-1].content


async def test_a_member_evaluates_but_changes_nothing_that_is_everyones(services, team, fees, share):
    ben, evaluations = team[1], services.evaluations
    share("ben", "read")

    def plan(**wanted):
        questions = [Case(id="fee", question=QUESTION, answers=["$12"])]
        return RunPlan(questions=questions, collection=SHARED, configurations=[Configuration(**wanted)])

    async def finished(**wanted):
        (run,) = await evaluations.start(ben, plan(**wanted))
        eventually(lambda: evaluations.record(ben, run.id).status == "done")
        return run.id

    with pytest.raises(Forbidden):
        await evaluations.start(ben, plan(embedding_model="/some/folder"))
    with pytest.raises(Forbidden):
        await evaluations.promotion.approve(ben, await finished(chunk_size=300), "Smaller")
    assert (await evaluations.promotion.approve(ben, await finished(mode="hybrid"), "Better")).who == "ben"
    assert [evaluations.defaults(user).mode for user in team] == ["mix", "hybrid", "mix"]
    saved = evaluations.saved.save(ben, plan(), on_change=True)
    with pytest.raises(Forbidden):
        evaluations.saved.set_webhook(ben, saved.id, "https://hooks.example/1")

    share("ben", "none")
    evaluations.watch()
    assert "no longer shared" in eventually(lambda: evaluations.saved.all(ben)[0].problem)


def test_the_right_that_is_shown_is_the_one_in_force(services, team, fees, share):
    share("ben", "read")
    _, ben = share("*", "write")
    assert (ben.access, ben.given) == (services.library.collections(team[1])[-1].access, "read")
    assert _right(ben.model_dump()).startswith(
        "ben may read, add and remove documents, because everyone may."
    )
    html = TeamActions(services).show_shares(team[0], "Harbour")["html"]
    assert re.findall(r"selected>(.*?)<", html) == [
        "Can write",
        "Can write, for now",
        "Can write, as everyone",
    ]
    assert [each.access for each in share("*", "none")] == ["read"]


@pytest.mark.parametrize("has_files", [False, True])
async def test_regenerating_after_the_share_has_ended_changes_nothing(services, team, fees, share, has_files):
    ben = team[1]
    share("ben", "read")
    conversation = (await ask(services, ben, collection=SHARED)).conversation_id
    before = services.conversations.transcript(ben, conversation)
    share("ben", "none")
    own = {"conversation_id": conversation, "collection": "My documents"}  # as his tab falls back
    if has_files:
        upload(services, ben, None)
    refused = await ask(services, ben, replaces=before.messages[0].id, **own)
    assert "no longer shared" in refused.error.message
    assert services.conversations.messages(ben, conversation) == before.messages
    if not has_files:
        await ask(services, ben, **own)
    share("ben", "read")
    assert services.conversations.get(ben, conversation).collection == SHARED
