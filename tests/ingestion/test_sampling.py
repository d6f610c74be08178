import pytest

from rag.library.ingestion import sampling
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.sampling import Sampler
from rag.services import Services
from rag.types import LOCAL_USER
from storage.passages import PassageRecord

SAMPLE = 3
HEADER = "Order | Item | Amount"


@pytest.fixture(autouse=True)
def _small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE", SAMPLE)


def taken(texts, pages=()):
    sampler = Sampler()
    records = (PassageRecord(n, 1, n, 0, 0, list(pages), "", "", text) for n, text in enumerate(texts))
    return [record.id for record in records if sampler.takes(record)]


def rows(items, header=HEADER):
    return [f"{header}\n{n} | {item} | 4.50\n{n}b | {item} | 9".strip() for n, item in enumerate(items)]


@pytest.mark.parametrize(
    "header", [HEADER, "", "Sales\nItem | 2023 | 2024", "Id | How glad were you with what we sent you? | Sum"]
)
def test_a_table_of_figures_is_embedded_only_at_its_start(header):
    assert taken(rows(["Lamp"] * 20, header)) in ([0, 1, 2], [0, 1, 2, 3])


def test_a_new_label_is_embedded_up_to_a_limit_and_a_new_phrase_always():
    late = ["Lamp"] * 8 + [
        "Fan",
        "Fan",
        "Ann Lee",
        "Bo Li",
        "Cy Wu",
        "Blue steel kettle",
        "Blue steel kettle",
    ]
    assert taken(rows(late)) == [0, 1, 2, 3, 8, 10, 11, 13]


@pytest.mark.parametrize(
    "texts",
    [
        rows(["The parcel came late and the box was badly torn"] * 20),
        rows(["荷物の到着が遅れて箱がひどく破れていたので交換をお願いします"] * 20),
        [f"Name | Town\nAnn | {'x' * n}\nBo | Rome" for n in range(20)],
        [f"{'x' * n} | Sum\nLamp | 4\nLamp | 5" for n in range(20)],
        [f"12:0{n} 200 /index 512" for n in range(20)],
    ],
    ids=["prose", "prose without spaces", "no figures", "many small tables", "no table"],
)
def test_everything_else_is_embedded_whole(texts):
    assert len(taken(texts)) == 20


def test_a_report_is_embedded_whole_and_each_table_gets_its_own_sample():
    assert len(taken(rows(["Lamp"] * 20), pages=[1])) == 20
    assert taken(rows(["Lamp"] * 10) + rows(["Lamp"] * 10, "Refund | Item | Sum"))[4:] == [10, 11, 12, 13]


def test_a_sampled_sheet_is_ready_finds_any_row_and_is_not_repaired_at_the_next_start(
    services, add, settings, encoders, monkeypatch
):
    lines = (f"{7000 + n},{'Lamp' if n % 2 else 'Fan'},{n * 3}.25" for n in range(400))
    document = add("orders.csv", "\n".join(["Order,Item,Amount", *lines]))
    ((held, embedded),) = services.indexer.index().counts().values()
    assert (document.status, embedded) == ("ready", SAMPLE + 1)
    assert held == document.passages > 2 * embedded
    found = services.search.within(services.library.scope(LOCAL_USER, None), "the amount of order 7391", 1)
    assert "7391 | Lamp | 1173.25" in found.passages[0].text
    services.close()

    monkeypatch.setattr(Indexer, "_rewrite", lambda *_: pytest.fail("it was taken for damage"))
    with Services(settings, encoders) as again:
        assert list(again.indexer.index().counts().values()) == [(held, embedded)]
        assert again.library.outdated(LOCAL_USER) == 0
