import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from rag.models.encoders.scheduling import Scheduler, in_background

FOREVER = 3600


def test_texts_run_side_by_side_and_keep_their_order():
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return item * 2

    assert Scheduler(threads=3).run_now(work, range(6)) == [0, 2, 4, 6, 8, 10]


def test_background_work_gives_way_between_texts():
    scheduler = Scheduler(threads=1, patience=FOREVER)
    order = []
    begun, asked = threading.Event(), threading.Event()

    def embed(item):
        begun.set()
        asked.wait()
        order.append(item)

    with ThreadPoolExecutor() as pool:
        background = pool.submit(scheduler.run_when_idle, embed, ["first", "second"])
        begun.wait()

        def answer(item):
            asked.set()
            wait([background], timeout=0.2)
            order.append(item)

        scheduler.run_now(answer, ["question"])
    assert order[-1] == "second"


def test_a_question_does_not_wait_for_itself():
    scheduler = Scheduler(threads=2, patience=FOREVER)
    with scheduler.foreground():
        assert scheduler.run_when_idle(str, [1, 2]) == ["1", "2"]


def test_endless_questions_do_not_starve_background_work():
    scheduler = Scheduler(patience=0.01)
    with ThreadPoolExecutor() as pool, scheduler.foreground():
        assert pool.submit(scheduler.run_when_idle, str, [1, 2]).result(30) == ["1", "2"]


def test_a_failed_question_lets_background_work_go_on():
    scheduler = Scheduler(patience=FOREVER)
    with ThreadPoolExecutor() as pool:
        with pytest.raises(ValueError, match="ferry"):
            scheduler.run_now(int, ["1", "ferry"])
        assert pool.submit(scheduler.run_when_idle, str, [1]).result(30) == ["1"]


def test_a_grid_gives_way_with_the_models_that_questions_use():
    scheduler = Scheduler(threads=1, patience=FOREVER)

    def in_a_grid():
        with in_background():
            return scheduler.run_now(str, [1])

    def in_a_check():
        with in_background(), scheduler.foreground():
            return "checked"

    with ThreadPoolExecutor() as pool:
        with scheduler.foreground():
            work = [pool.submit(in_a_grid), pool.submit(in_a_check)]
            assert not wait(work, timeout=0.05).done
        assert [each.result() for each in work] == [["1"], "checked"]
