"""The real extractive reader."""

import pytest

from rag.errors import Unavailable
from rag.models.encoders.loader import Encoders
from rag.models.encoders.source import PreparedModel
from rag.settings import Settings

FERRY = "The ferry leaves at 7:15."


def test_each_passage_gets_its_span_and_a_margin(encoders):
    lease = "The Tenant shall keep the interior clean.\nThe Landlord shall repair the roof."
    found, absent, blank = encoders.reader().read("Who repairs the roof?", [lease, FERRY, " \n"])
    assert lease[found.start : found.end] == "The Landlord"
    assert found.margin > 5 and absent.margin < -5 and found.score > absent.score
    assert (blank.start, blank.end) == (0, 0) and blank.margin < absent.margin


@pytest.mark.parametrize(
    "before",
    ["Café 東京 😀 is shut.\u00a0\n\n", "A \ud800 </s> <mask> tag. ", "The shop sells bread. " * 150],
)
def test_offsets_hold_after_odd_characters_and_past_the_first_window(encoders, before):
    passage = f"{before}The ferry is run by Zoë Müller. It is slow."
    (found,) = encoders.reader().read("Who runs the ferry?", [passage])
    assert passage[found.start : found.end] == "Zoë Müller"


def test_given_stretches_are_ranked(encoders):
    text = "The minutes were taken by Olga Berg. The meeting was chaired by Tom Reyes."
    spans = [(text.index(name), text.index(name) + 9) for name in ("Olga", "Tom")]
    olga, tom = encoders.reader().margins("Who chaired the meeting?", text, spans)
    assert tom > 5 > 0 > olga


def test_it_is_fetched_without_being_loaded(monkeypatch):
    monkeypatch.setattr(PreparedModel, "session", lambda _: pytest.fail("loaded"))
    encoders = Encoders(Settings())
    encoders.fetch("reader")
    assert [each.message for each in encoders.status() if each.role == "reader"] == ["Ready."]


def test_it_can_be_off_and_refuses_another_kind_of_model(tiny_model, tmp_path):
    assert Encoders(Settings(reader_model="off")).reader() is None
    with pytest.raises(Unavailable, match=r"not a RobertaForQuestionAnswering.*READER_MODEL=off"):
        Encoders(Settings(reader_model=str(tiny_model), cache_dir=tmp_path)).fetch("reader")
