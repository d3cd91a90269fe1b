"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_LOG_EVERY_S = 60.0
_COUNT_EVERY_S = 0.2


@contextmanager
def showing(counts: Callable[[], dict[str, tuple[int, int]]]) -> Iterator[Callable[[], None]]:
    """Yields a function to call often. `counts` gives how much of each stage is done, and its total."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    pause_s = _COUNT_EVERY_S if console.is_terminal else _LOG_EVERY_S
    due = time.monotonic() + pause_s
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks = {name: bars.add_task(name, total=total) for name, (_, total) in counts().items() if total}

        def update() -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            due, now = time.monotonic() + pause_s, counts()
            for name, task in tasks.items():
                bars.update(task, completed=now[name][0])
            if not console.is_terminal:
                console.out(", ".join(f"{name} {now[name][0]:,}/{now[name][1]:,}" for name in tasks))

        yield update
