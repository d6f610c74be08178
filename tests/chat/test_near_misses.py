from tests.support.asking import ask

WARRANTY = "The warranty covers the motor.\n\nThe factory opened in 1998 in Turin."


async def test_quotes_declines_what_is_only_on_the_same_subject(services, add):
    async def outcome(question):
        return (await ask(services, question, provider="quotes")).outcome

    add("warranty.txt", WARRANTY)
    assert await outcome("Which factory opened in 1998?") == "answered"
    assert await outcome("Which factory opened in 2005?") == "not_found"
    assert await outcome("What does the warranty not cover?") == "not_found"
    assert await outcome("What does the warranty cover?") == "answered"
    add("warranty.txt", "The warranty excludes flood damage.")
    assert await outcome("What does the warranty not cover?") == "answered"
