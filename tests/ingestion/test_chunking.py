import pytest

from rag.errors import InvalidInput
from rag.library.ingestion.chunker import Chunking
from rag.library.ingestion.pipeline import split
from rag.reading.blocks import Block, Reading
from rag.settings import Settings

PARAGRAPHS = [
    " ".join(f"Berth {berth} of quay {quay} is let by the month." for berth in range(4)) for quay in range(12)
]
READING = Reading([Block(text) for text in PARAGRAPHS])


def cut(strategy, size=600, overlap=0):
    return Chunking(strategy, size, overlap).cut(READING, lambda texts: [len(t.split()) for t in texts], 254)


@pytest.mark.parametrize("strategy", ["structure", "paragraph", "fixed"])
@pytest.mark.parametrize(("size", "overlap"), [(100, 0), (100, 50), (600, 120), (3000, 0)])
def test_every_word_is_kept_in_its_place_and_within_the_size(strategy, size, overlap):
    chunks = cut(strategy, size, overlap)
    assert all(each.text == READING.text[each.start : each.end] and len(each.text) <= size for each in chunks)
    covered = {place for each in chunks for place in range(each.start, each.end)}
    assert covered >= {place for place, char in enumerate(READING.text) if not char.isspace()}


def test_the_strategies_cut_in_different_places():
    assert [each.text for each in cut("paragraph")] == PARAGRAPHS
    assert all(each.text.startswith("Berth 0") and "\n" in each.text for each in cut("structure"))
    assert all(len(each.text) > 550 for each in cut("fixed")[:-1])


def test_an_overlap_repeats_whole_words():
    first, second, *_ = cut("structure", overlap=100)
    assert 80 < first.end - second.start <= 100 and READING.text[second.start - 1].isspace()


def test_an_overlap_must_leave_room():
    with pytest.raises(InvalidInput, match=r"CHUNK_OVERLAP.*half of CHUNK_SIZE"):
        Settings.from_env({"CHUNK_SIZE": "400", "CHUNK_OVERLAP": "300"})


def test_an_english_model_does_not_crumble_other_languages(encoders):
    russian = Reading([Block("Причал сдаётся в аренду на месяц, и плата вносится заранее. " * 15)])
    assert len(split(russian, encoders.embedder(), Chunking.of(Settings()))) == 1
