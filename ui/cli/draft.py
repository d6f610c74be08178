"""An answer in a terminal while it is written. The final one, with mended citations, takes its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from ui.cli import output


@dataclass
class LiveDraft:
    text: str = ""
    status: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shown = Text(output.harmless(self.text))
        if self.status:
            shown.append(("\n" if self.text else "") + output.one_line(self.status), style="dim")
        # Only the end: what has scrolled off the screen could not be erased.
        yield from shown.wrap(console, options.max_width)[-max(1, console.height - 2) :]


@contextmanager
def live_draft() -> Iterator[LiveDraft]:
    draft = LiveDraft()
    with Live(draft, console=Console(), transient=True, refresh_per_second=15):
        yield draft
