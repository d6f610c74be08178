import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context

import pytest

from rag.models.encoders.scheduling import (
    Interrupted,
    Scheduler,
    at_length,
    in_background,
    interruptible,
    stand_back,
)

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


def waits(pool, work):
    """The work, once it has been seen not to finish."""
    future = pool.submit(work)
    assert not wait([future], timeout=0.05).done
    return future


def test_an_answer_holds_work_off_between_its_steps_until_it_stands_back():
    scheduler = Scheduler(patience=FOREVER)
    with ThreadPoolExecutor() as pool, scheduler.answering():
        background = waits(pool, scheduler.give_way)
        own_step = pool.submit(copy_context().run, scheduler.run_when_idle, str, [1, 2])
        assert own_step.result(30) == ["1", "2"]
        stand_back()
        background.result(30)


def test_a_summary_goes_after_questions_and_before_background_work():
    scheduler = Scheduler(patience=FOREVER)

    def summarise():
        with scheduler.answering(), at_length():
            return scheduler.run_now(str, [1])

    with ThreadPoolExecutor() as pool:
        with scheduler.foreground():
            summary = waits(pool, summarise)
        assert summary.result(30) == ["1"]
        with at_length(), scheduler.foreground():
            background = waits(pool, scheduler.give_way)
            assert pool.submit(scheduler.run_now, str, [2]).result(30) == ["2"]
        background.result(30)


def test_a_text_is_given_up_for_a_question_once_and_then_finished():
    scheduler, begun, stopped, tries = Scheduler(patience=FOREVER), threading.Event(), threading.Event(), []

    def embed(item):
        tries.append(item)
        with interruptible(stopped.set):
            begun.set()
            if len(tries) == 1:
                assert stopped.wait(30)
                raise Interrupted
            stopped.clear()
            with scheduler.foreground():
                return stopped.is_set()

    with ThreadPoolExecutor() as pool:
        background = pool.submit(scheduler.run_when_idle, embed, ["text"])
        begun.wait()
        with scheduler.foreground():
            assert not wait([background], timeout=0.05).done
            assert tries == ["text"]
        assert background.result(30) == [False]


def test_a_real_run_that_is_interrupted_gives_the_same_vector(encoders, monkeypatch, capfd):
    embedder, scheduler, interrupted = encoders.embedder(), encoders.scheduler, []
    expected = embedder.embed_passages(["The ferry leaves at noon."])

    @contextmanager
    def at_once(interrupt):
        interrupt()
        with pytest.raises(Exception, match="terminate") as raised:
            yield
        interrupted.append(raised.value)
        raise raised.value

    monkeypatch.setattr(scheduler, "watching", at_once)
    assert (embedder.embed_passages(["The ferry leaves at noon."]) == expected).all()
    assert len(interrupted) == 1
    assert not capfd.readouterr().err
