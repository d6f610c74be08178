import pytest

from rag.text.language import foreign_language
from rag.text.tokens import count_tokens
from rag.types import Turn
from tests.support.asking import ask
from tests.support.sources import build_prompt, sources_of
from tests.support.texts import BRIDGE, HANDBOOK, LEASE, TELESCOPE

TERMS = "The monthly rent is 2,400 euros [1]. It is due on the first working day of each month [1]."


def turns(*texts):
    return [Turn(role=("user", "assistant")[n % 2], content=text) for n, text in enumerate(texts)]


@pytest.fixture
def library(add):
    for name, text in {"lease": LEASE, "orchard": HANDBOOK, "telescope": TELESCOPE, "bridge": BRIDGE}.items():
        add(f"{name}.md", text)


def test_the_prompt_stops_growing_and_still_recalls_an_early_turn():
    texts = [t for n in range(50) for t in (f"What is in box {n}?", f"Box {n} holds gloves [1]. It is shut.")]
    texts[6:8] = ["Who keeps the key?", "The porter keeps it [1]."]

    def prompt(count):
        messages = build_prompt("Where is the key?", sources_of("Text."), turns(*texts[: 2 * count]), 8000)
        return "\n".join(message.content for message in messages.messages)

    assert count_tokens(prompt(50)) <= 1.05 * count_tokens(prompt(15))
    assert "The porter keeps it." in prompt(50) and "box 49" in prompt(50) and "box 20" not in prompt(50)


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Wie hoch ist die Miete?", "German"),
        ("¿Cuál es el precio del alquiler?", "Spanish"),
        ("Какова арендная плата?", "Russian"),
        ("Якою є орендна плата?", None),
        ("Ile wynosi czynsz za miesiąc?", None),
        ("Какъв е срокът на предизвестие?", None),
        ("租金是多少？", "Chinese"),
        ("What is the rent?", None),
    ],
)
def test_the_model_is_told_the_questions_language(question, language):
    assert foreign_language(question) == language
    assert ("\nAnswer in" in build_prompt(question, [], [], 2000).messages[-1].content) == bool(language)


async def test_only_a_follow_up_into_the_answer_is_rewritten(services, library, wire):
    history = turns("What was built?", "The Skerry telescope and the Tarn bridge.")
    await ask(services, "When was it completed?", history=history)
    assert len(wire.requests) == 1
    wire.reply("What did the Tarn bridge cost?")
    done = await ask(services, "What did the second one cost?", history=history)
    assert done.trace.queries == ["What did the Tarn bridge cost?", "What did the second one cost?"]
    for mishap in (lambda: wire.reply("Bananas are a yellow tropical fruit."), lambda: wire.fail(404)):
        mishap()
        done = await ask(services, "What did the second one cost?", history=history)
        assert "as you wrote it" in done.notice and "Bananas" not in str(done.trace.queries)


async def test_a_change_of_topic_drops_the_old_one(services, library):
    history = turns("How long is the Tarn bridge?", "410 metres.")
    done = await ask(services, "When are plum trees pruned?", history=history, provider="quotes")
    assert done.trace.queries == ["When are plum trees pruned?"] and "July" in done.answer
    done = await ask(services, "What is the monthly rent?", history=history, provider="quotes")
    assert done.trace.queries == ["What is the monthly rent?"]


async def test_reworking_keeps_the_citations(services, library, wire):
    wire.reply(TERMS)
    first = await ask(services, "What is the monthly rent?")

    async def rework(request, **options):
        done = await ask(services, request, conversation_id=first.conversation_id, **options)
        assert done.route == "rework"
        return done

    assert "takes a language model" in (await rework("In German, please", provider="quotes")).answer
    for counted in ("Put that in two bullet points", "As a short paragraph", "Say it in under 20 words"):
        assert "takes a language model" in (await rework(counted, provider="quotes")).answer
    await ask(services, "Thanks", conversation_id=first.conversation_id)
    table = await rework("make that a table", provider="quotes")
    assert [row[1] for row in table.table.rows] == ["lease.md"] * 2 and table.sources == first.sources
    wire.reply("Die Miete ist 2.400 Euro im Monat. Sie wird am ersten Werktag des Monats fällig.")
    german = await rework("in German")
    assert german.answer.count("[1]") == 2 and german.sources == first.sources
    assert "2,400 euros" in wire.requests[-1]["messages"][-1]["content"]
    shorter = await rework("Shorter.", provider="quotes")
    assert shorter.answer == "Die Miete ist 2.400 Euro im Monat. [1]"


async def test_a_callers_own_history_can_be_reworked(services, library):
    done = await ask(services, "shorter", history=turns("What is the rent?", TERMS), provider="quotes")
    assert done.answer == "The monthly rent is 2,400 euros. [1]" and done.sources[0].document == "lease.md"
