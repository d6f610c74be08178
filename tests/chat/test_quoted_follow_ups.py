from rag.types import Turn
from tests.support.asking import ask
from tests.support.texts import HANDBOOK, LEASE, TELESCOPE

TARN = """# The Tarn bridge

The Tarn bridge is 410 metres long. It was designed by Ines Marr and opened in 1974. The work cost 12 million
pounds. The toll for a car is three pounds.
"""
VELL = """# The Vell viaduct

The Vell viaduct carries the coast railway. It was designed by Olaf Rehn. The viaduct is 260 metres long.
The work cost 2 million pounds.
"""
HOW_LONG = "How long is the Tarn bridge?"

# The earlier question, the follow-up, what its answer says, and what it must not.
CASES = [
    (HOW_LONG, "Who designed it?", "Ines Marr", ["410", "Rehn"]),
    (HOW_LONG, "What did it cost?", "12 million", ["410", " 2 million", "41 million"]),
    (HOW_LONG, "What about the toll?", "three pounds", ["410"]),
    (HOW_LONG, "And the Vell viaduct?", "260 metres", ["410"]),
    (HOW_LONG, "Is that in metres?", "410 metres", ["260"]),
    ("Who designed the Vell viaduct?", "How long is it?", "260 metres", ["Rehn", "410"]),
    ("What is the monthly rent?", "When is it due?", "first working day", ["2,400"]),
    ("What is the monthly rent?", "How much notice ends it?", "three months", ["2,400"]),
    ("When are apple trees pruned?", "And plum trees?", "July", ["February"]),
]


async def test_a_follow_up_is_quoted_by_its_own_words_on_the_earlier_subject(services, add):
    for name, text in {"a": TARN, "b": VELL, "c": LEASE, "d": HANDBOOK, "e": TELESCOPE}.items():
        add(f"{name}.md", text)
    for earlier, question, wanted, unwanted in CASES:
        history = [Turn(role="user", content=earlier), Turn(role="assistant", content="An answer.")]
        reply = await ask(services, question, history=history, provider="quotes")
        answer = reply.value or reply.answer  # a quote may bring the sentence before it
        assert wanted in answer and not any(words in answer for words in unwanted), (question, answer)
