import asyncio
import io
from types import SimpleNamespace

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from rag.services import Services
from rag.types import LOCAL_USER
from tests.support.asking import ask
from tests.support.pdfs import make_pdf
from tests.support.waiting import settled

scenarios("asking.feature")


@pytest.fixture
def app(settings, encoders):
    state = SimpleNamespace(services=Services(settings, encoders), conversation=None, ending=None)
    yield state
    state.services.close()


def upload(app, name, data):
    return settled(app.services, app.services.library.add(LOCAL_USER, name, io.BytesIO(data)).id)


def answers(app):
    return app.services.conversations.messages(LOCAL_USER, app.conversation)[1::2]


@given(parsers.parse('I have added "{name}" with these pages:'))
@when(parsers.parse('I add "{name}" with these pages:'))
def add_pdf(app, tmp_path, name, datatable):
    assert (
        upload(app, name, make_pdf(tmp_path / name, [row[0] for row in datatable]).read_bytes()).status
        == "ready"
    )


@when(parsers.parse('I add a cut-off file "{name}"'))
def add_cut_pdf(app, tmp_path, name):
    upload(app, name, make_pdf(tmp_path / name, ["Lost."]).read_bytes()[:200])


@given(parsers.parse('the model will say "{text}"'))
def script(wire, text):
    wire.reply(text)


@when(parsers.parse('I ask "{question}" of "{provider}"'))
def ask_question(app, question, provider):
    app.ending = asyncio.run(ask(app.services, question, provider=provider, conversation_id=app.conversation))
    app.conversation = getattr(app.ending, "conversation_id", None)


@when("Footnote restarts")
def restart(app, settings, encoders):
    app.services.close()
    app.services = Services(settings, encoders)


@then(parsers.parse('the answer says "{text}"'))
def answer_says(app, text):
    assert app.ending.outcome == "answered" and text in app.ending.answer


@then(parsers.parse('it cites page {page:d} of "{name}"'))
def cites(app, page, name):
    first = app.ending.sentences[0].citations[0]
    assert f"[{first}]" in app.ending.answer
    assert [(s.document, s.pages) for s in app.ending.sources if s.n == first] == [(name, [page])]


@then(parsers.parse("the conversation has {count:d} answers, each with its sources"))
def conversation_has(app, count):
    assert [bool(answer.sources) for answer in answers(app)] == [True] * count


@then(parsers.parse('the first answer still quotes "{text}"'))
def still_quotes(app, text):
    assert text in answers(app)[0].sources[0].text


@then(parsers.parse('"{name}" has failed, with a reason'))
def has_failed(app, name):
    (document,) = (d for d in app.services.library.documents(LOCAL_USER) if d.name == name)
    assert document.status == "failed" and "damaged" in document.error


@then(parsers.parse('I am told to set "{variable}"'))
def told_to_set(app, variable):
    assert variable in app.ending.error.message


@then("nothing was sent to any provider")
def nothing_sent(wire):
    assert wire.calls == []
