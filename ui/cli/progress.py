"""Progress: bars and a live answer in a terminal, and elsewhere a line for each model that is fetched."""

import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ui.cli import output
from ui.cli.client import Client

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderResult
    from rich.progress import Progress, TaskID

POLL_SECONDS = 0.2


class Bar(NamedTuple):
    label: str
    share: float | None  # None where it is not known


class Bars:
    """Groups of bars, which vanish at the end. Nothing is drawn unless standard error is a terminal."""

    def __init__(self) -> None:
        self.visible = output.is_terminal(sys.stderr)
        self._progress: Progress | None = None
        self._tasks: dict[str, dict[str, TaskID]] = {}
        self._lock = threading.Lock()

    def show(self, group: str, bars: Mapping[str, Bar]) -> None:
        """Replace the group's bars."""
        if not self.visible or not (bars or self._progress):
            return
        with self._lock:
            progress = self._progress = self._progress or _start()
            tasks = self._tasks.setdefault(group, {})
            for key in tasks.keys() - bars.keys():
                progress.remove_task(tasks.pop(key))
            for key, bar in bars.items():
                label = output.one_line(bar.label)
                if key not in tasks:
                    tasks[key] = progress.add_task(label, total=None)
                total = None if bar.share is None else 1
                progress.update(tasks[key], description=label, total=total, completed=bar.share or 0)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


@contextmanager
def watching_models(client: Client) -> Iterator[Bars]:
    """Shows a first run's downloads while the block lasts. The block may add bars of its own."""
    bars, finished = Bars(), threading.Event()

    def watch() -> None:
        told = set()
        while not finished.wait(POLL_SECONDS):
            busy = {
                f"{model['role']} {model['state']}": Bar(
                    f"{model['state'].capitalize()} {model['name']} (once)", model["progress"]
                )
                for model in (client.peek("/rag/models") or {}).get("models", [])
                if model["state"] in ("downloading", "preparing")
            }
            bars.show("models", busy)
            for key, bar in busy.items():
                if not bars.visible and key not in told:
                    told.add(key)
                    output.remark(bar.label)

    watcher = threading.Thread(target=watch, name="model-progress", daemon=True)
    watcher.start()
    try:
        yield bars
    finally:
        finished.set()
        watcher.join()
        bars.close()


def _start() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.start()
    return progress


@dataclass
class LiveDraft:
    """An answer while it is written. The final one, with mended citations, takes its place."""

    text: str = ""
    status: str = ""
    steps: Sequence[str] = ()

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> "RenderResult":
        from rich.text import Text

        lines = [Text(output.one_line(step), style="dim") for step in self.steps]
        lines += [Text(output.harmless(self.text)), Text(output.one_line(self.status), style="dim")]
        shown = Text("\n").join(filter(None, lines))
        # Only the end: what has scrolled off the screen could not be erased.
        yield from shown.wrap(console, options.max_width)[-max(1, console.height - 2) :]


@contextmanager
def live_draft() -> Iterator[LiveDraft]:
    from rich.console import Console
    from rich.live import Live

    draft = LiveDraft()
    with Live(draft, console=Console(), transient=True, refresh_per_second=15):
        yield draft
