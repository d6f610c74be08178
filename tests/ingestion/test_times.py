import pytest

from rag.library.ingestion.chunker import MAX_SECONDS, chunk
from rag.reading.blocks import Block, Reading
from rag.reading.timed import Cue, Timeline, timed_blocks


def words(texts):
    return [len(text.split()) for text in texts]


def test_cues_become_whole_sentences_with_their_times():
    cues = [Cue(0, 2, "The ferry leaves"), Cue(2, 6, "at noon. It is full"), Cue(20, 21, "Next item")]
    blocks = timed_blocks(cues)
    assert [block.text for block in blocks] == ["The ferry leaves at noon.", "It is full", "Next item"]
    assert [block.seconds for block in blocks] == [(0, 3.68), (3.89, 6), (20, 21)]
    assert Reading.from_json(Reading(blocks).to_json()).blocks == blocks


def test_captions_without_stops_are_cut_between_cues():
    blocks = timed_blocks(Cue(at, at + 3, "and so on") for at in range(0, 300, 3))
    assert all(end - start < 25 for start, end in (block.seconds for block in blocks))
    assert " ".join(block.text for block in blocks) == " ".join(["and so on"] * 100)


@pytest.mark.parametrize("strategy", ["structure", "paragraph", "fixed"])
def test_passages_of_slow_speech_stay_near_their_moment(strategy):
    blocks = [Block(f"Item {n}.", seconds=(n * 10, n * 10 + 9)) for n in range(60)]
    chunks = chunk(Reading(blocks), words, 256, strategy=strategy)
    times = [Timeline.of(blocks).seconds(each.start, each.end) for each in chunks]
    assert times[0][0] == 0 and times[-1][1] == 599 and len(chunks) <= 20
    assert all(end - start <= MAX_SECONDS for start, end in times)
    assert Timeline.of([Block("No times.")]).seconds(0, 9) is None
