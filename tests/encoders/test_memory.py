import sys
import threading

import numpy as np
import psutil
import pytest
from onnx import TensorProto

from rag.models.encoders.convert import Graph
from rag.models.encoders.mapping import MappedGraph
from rag.models.encoders.memory import AtRest
from rag.models.encoders.runtime import Session
from rag.models.encoders.tokenizer import PieceEncoding

WORDS, WIDTH = 4000, 256
TEXT = PieceEncoding(list(range(0, WORDS, 37)), [], [])


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    chance = np.random.default_rng(0)
    shapes = {"words.weight": (WORDS, WIDTH), "layer.weight": (WIDTH, WIDTH), "layer.bias": (WIDTH,)}
    made = Graph({name: chance.normal(size=shape) for name, shape in shapes.items()}, quantised=True)
    output = made.op("Cast", made.linear(made.lookup("words", "input_ids"), "layer"), to=TensorProto.FLOAT)
    file = tmp_path_factory.mktemp("graphs") / "gräph.onnx"
    file.write_bytes(made.serialise(["input_ids"], output))
    return file


def test_a_mapped_graph_gives_exactly_what_the_whole_one_does(graph):
    mapped = MappedGraph(graph)
    assert len(mapped.without_weights()) < graph.stat().st_size / 20
    assert [table.shape for table in mapped.tables.values()] == [(WORDS, WIDTH)]
    assert np.array_equal(Session(graph, is_ours=True).run(TEXT), Session(graph).run(TEXT))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mappings")
def test_the_word_table_is_not_kept_in_memory_also_through_a_link(graph, tmp_path):
    (tmp_path / "link.onnx").symlink_to(graph)
    session = Session(tmp_path / "link.onnx", is_ours=True)
    session.run(TEXT)
    assert [each.rss for each in psutil.Process().memory_maps() if each.path == str(graph)] == [0]


def test_a_session_works_as_before_once_its_working_memory_was_freed(graph, monkeypatch):
    chores = []
    monkeypatch.setattr(AtRest, "then", lambda self, chore: chores.append(chore))
    session = Session(graph, is_ours=True)
    before = session.run(TEXT)
    chores[0]()
    assert np.array_equal(session.run(TEXT), before)


def test_a_graph_that_was_cut_short_is_refused_with_the_cure(graph, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(graph.read_bytes()[:-5000])
    with pytest.raises(ValueError, match=r"cut\.onnx in the cache is damaged; delete it"):
        Session(tmp_path / "cut.onnx", is_ours=True)


def test_at_rest_only_the_latest_chore_is_done_and_later_ones_too():
    at_rest, done, ended = AtRest(0.2), [], threading.Semaphore(0)
    for _ in range(2):
        at_rest.then(lambda: done.append("outdated"))
        at_rest.then(lambda: (done.append("latest"), ended.release()))
        assert ended.acquire(timeout=30)
    assert done == ["latest", "latest"]
