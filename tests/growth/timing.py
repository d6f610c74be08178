"""Tells whether work grows faster than its input, by this thread's CPU time, which load hardly changes."""

import signal
import time

STEP = 8  # so linear work takes 8 times as long, and quadratic work 64 times
MOST_GROWTH = 24
ATTEMPTS = 3
HOPELESS = 1.0  # seconds: exponential work would never end


class _Hopeless(BaseException):
    pass


def grows_too_fast(work, text_of, length, negligible):
    """`negligible` is a time for `length` that quadratic work could not stay under."""
    short = text_of(length)
    first = _seconds(work, short, HOPELESS)
    # A look at a shorter text clears most work, and costs far less than one at a longer.
    if first < negligible or first < 1.25 * STEP * _seconds(work, text_of(length // STEP), first) < HOPELESS:
        return False
    for _ in range(ATTEMPTS):
        first = _seconds(work, short, HOPELESS)
        if first < negligible:
            return False
        allowed = first * MOST_GROWTH
        if first < HOPELESS and _seconds(work, text_of(length * STEP), allowed) < allowed:
            return False
    return True


def _seconds(work, text, limit):
    started = time.thread_time()

    def give_up(*_):
        if time.thread_time() - started >= limit:  # the timer counts other threads' work too
            raise _Hopeless

    before = signal.signal(signal.SIGVTALRM, give_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, limit, 0.05)
            work(text)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _Hopeless:
        pass
    finally:
        signal.signal(signal.SIGVTALRM, before)
    return time.thread_time() - started
