"""The process in which long jobs run, one at a time. It ends with the server, however that ends."""

import asyncio
import io
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from microgrid.parallel.executor import Outcome, attempt

_BAR = re.compile(r"([^\r\n:]+): +(\d+)%\|")
_POLL_SECONDS = 0.05
_DIED = "The job's process ended unexpectedly. If memory ran out, set a longer step in the project."


@dataclass(frozen=True)
class Status:
    doing: str
    share: float | None = None
    curve: tuple[tuple[float, float], ...] = ()  # a learner's rounds and their costs


Tell = Callable[[Status], None]
Task = Callable[[Tell], Any]


class Worker:
    def __init__(self) -> None:
        self.is_busy = False
        self._process: Any = None
        self._pipe: Any = None

    def start(self) -> None:
        """Start early, and the first job need not wait for the imports."""
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=[theirs], daemon=True)
            self._process.start()
            theirs.close()

    def stop(self) -> None:
        """A solver deep in native code hears no request, so the process is killed."""
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None

    async def run(self, task: Task, tell: Tell) -> Outcome:
        self.start()
        pipe = self._pipe
        try:
            await asyncio.to_thread(pipe.send, task)
            while True:
                if not pipe.poll():
                    await asyncio.sleep(_POLL_SECONDS)
                elif isinstance(message := pipe.recv(), Outcome):
                    return message
                else:
                    tell(message)
        except EOFError, OSError:
            return Outcome(error=_DIED)


class _Bars(io.StringIO):
    """Stands in for stderr, and turns the library's progress bars into statuses."""

    def __init__(self, tell: Tell) -> None:
        super().__init__()
        self._tell = tell

    def write(self, text: str) -> int:
        if bar := _BAR.search(text):
            self._tell(Status(bar[1].strip().capitalize(), int(bar[2]) / 100))
        return len(text)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server answers Ctrl-C
    threading.Thread(target=_end_with_server, daemon=True).start()
    sending = threading.Lock()

    def tell(message: Status | Outcome) -> None:
        with sending:
            pipe.send(message)

    sys.stderr = _Bars(tell)
    if (
        "fork" in multiprocessing.get_all_start_methods()
    ):  # Otherwise libraries' locks leak when it is killed.
        multiprocessing.set_start_method("fork", force=True)
    import microgrid.app.tasks  # noqa: F401

    while True:
        tell(attempt(pipe.recv(), tell))


def _end_with_server() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
