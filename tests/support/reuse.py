"""Costly things that every `Services` makes, kept from one test to the next."""

import os

from rag.reading.worker import ReaderProcess
from storage import database

MOST_IDLE = 2


def replaying(upgrade):
    """An empty SQLite catalog gets the statements that the real migrations left in the first one."""
    scripts = {}

    def replay(connection, version):
        run = connection.exec_driver_sql
        if connection.dialect.name != "sqlite" or run("SELECT 1 FROM sqlite_master").first():
            return upgrade(connection, version)
        key = database.MIGRATIONS, version
        if key not in scripts:
            upgrade(connection, version)
            dump = connection.connection.driver_connection.iterdump()
            scripts[key] = [line for line in dump if line not in ("BEGIN TRANSACTION;", "COMMIT;")]
            return None
        for statement in scripts[key]:
            run(statement)
        return None

    return replay


class ReusedReader(ReaderProcess):
    """Its child serves the next reader, unless it was closed during a read or the environment has changed."""

    idle = []  # noqa: RUF012  # children, each with the environment that it was started in

    def _running_child(self):
        with self._child_lock:
            if self._child is None and not self._closed:
                self._environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
                self._child = self._take_idle()
        return super()._running_child()

    def _take_idle(self):
        try:
            child, environment = self.idle.pop()
        except IndexError:
            return None
        if environment == self._environment:
            return child
        child.kill()
        return None

    def close(self):
        if self._read_lock.acquire(blocking=False):
            with self._child_lock:
                self._closed = True
                if self._child and len(self.idle) < MOST_IDLE:
                    self.idle.append((self._child, self._environment))
                    self._child = None
            self._read_lock.release()
        super().close()

    @classmethod
    def end_idle(cls):
        while cls.idle:
            cls.idle.pop()[0].kill()
