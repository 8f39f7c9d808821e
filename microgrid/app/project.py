"""One open site: its document, what that was found to be, its running job and its results."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from microgrid.app.checks import Checked, Checker, fingerprint
from microgrid.app.document import Document
from microgrid.app.folder import kept_file
from microgrid.app.shown import Shown
from microgrid.app.tasks import Order
from microgrid.app.toml_edit import KeyPath
from microgrid.app.worker import Status, Worker
from microgrid.errors import InputError
from microgrid.io.files import write_text
from microgrid.parallel.executor import Outcome, attempt

CANNOT_RUN = "The site cannot run yet. The bar below says what to mend."
_LOOK_SECONDS = 0.1
_CHOICES = "choices"
_SHOWN = TypeAdapter(Shown)
# One thread, since matplotlib's settings are global.
_READER = ThreadPoolExecutor(1)


async def read[Answer](function: Callable[..., Answer], *arguments: Any) -> Answer:
    """Read or draw, while the server goes on answering."""
    return await asyncio.get_running_loop().run_in_executor(_READER, function, *arguments)


@dataclass
class Job:
    name: str
    status: Status
    began: float = field(default_factory=time.monotonic)
    is_cancelled: bool = False

    def hear(self, status: Status) -> None:
        self.status = replace(status, curve=status.curve or self.status.curve)


class Project:
    def __init__(self, path: Path, worker: Worker) -> None:
        self.document, self.folder, self.name = Document(path), path.parent, path.name
        self.job: Job | None = None
        self._failures: dict[
            str, tuple[str, str]
        ] = {}  # for each job, its inputs' fingerprint and its refusal
        self.checked = Checked("")
        self.has_been_checked, self.disk_error = False, ""
        self.previews: dict[KeyPath, dict[str, Outcome]] = {}  # each series' last, by its fingerprint
        self._checked_text: str | None = None
        self._worker, self._checker = worker, Checker(self.folder)
        self._results: dict[str, Shown | None] = {}

    @property
    def is_checking(self) -> bool:
        return self._checked_text != self.document.text

    @property
    def is_busy(self) -> bool:
        """Whether a job is running, for this site or another."""
        return self._worker.is_busy

    async def keep_up(self) -> None:
        """Check and save the site whenever it, or a data file, has changed."""
        while True:
            try:
                await self._check()
                self.disk_error = ""
            except InputError as error:
                self.disk_error = str(error)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _check(self) -> None:
        document = self.document
        if not document.is_at_rest:
            return
        text, values = document.text, document.values
        if document.syntax_error:
            self.checked = Checked("", problems={(): document.syntax_error})
        elif fingerprint(values, self.folder) != self.checked.fingerprint:
            self._checked_text = None
            self.checked = await read(self._checker.check, values)
        self._checked_text, self.has_been_checked = text, True
        if self.checked.site:
            document.save(text)
        else:
            document.follow_disk()

    async def settled(self) -> Checked:
        while self.is_checking:
            await asyncio.sleep(_LOOK_SECONDS / 2)
        return self.checked

    def file(self, name: str) -> Path:
        return kept_file(self.document.path, name)

    def result(self, name: str) -> Shown | None:
        if name not in self._results:
            stored = attempt(lambda path: _SHOWN.validate_json(path.read_bytes()), self.file(f"{name}.json"))
            self._results[name] = stored.value
        return self._results[name]

    def is_current(self, name: str) -> bool:
        """Whether there is a result, and it is of the inputs as they are now."""
        result = self.result(name)
        return result is not None and result.fingerprint == self.checked.fingerprint

    def failure(self, name: str) -> str:
        """Why the last job of this name gave no result, unless the inputs have changed since."""
        inputs, why = self._failures.get(name, ("", ""))
        return why if inputs == self.checked.fingerprint else ""

    def keep(self, name: str, result: Shown) -> None:
        write_text(self.file(f"{name}.json"), _SHOWN.dump_json(result).decode())
        self._results[name] = result

    def recall(self, name: str) -> Any:
        """What was last picked or typed on a page, where that is no part of the site."""
        return (self.result(_CHOICES) or Shown()).facts.get(name)

    def remember(self, name: str, value: Any) -> None:
        if value != self.recall(name):
            self.keep(_CHOICES, Shown(facts=(self.result(_CHOICES) or Shown()).facts | {name: value}))

    async def run(self, name: str, doing: str, task: Callable[..., Shown], **options: Any) -> bool:
        """Run a task on the site as it is now, and keep its result under `name`. False if there is none."""
        if self.is_busy:
            return False
        self._worker.is_busy = True
        job = self.job = Job(name, Status(doing))
        self._failures.pop(name, None)
        try:
            checked = await self.settled()
            if checked.site is None:
                self._failures[name] = checked.fingerprint, CANNOT_RUN
                return False
            if job.is_cancelled:
                return False
            order = Order(
                checked.site,
                self.document.text,
                self.document.path,
                checked.fingerprint,
            )
            outcome = await self._worker.run(partial(task, order, **options), job.hear)
            if job.is_cancelled:
                return False
            if outcome.error:
                self._failures[name] = checked.fingerprint, outcome.error
                return False
            self.keep(name, replace(outcome.value, fingerprint=checked.fingerprint))
            return True
        finally:
            self.job, self._worker.is_busy = None, False

    def cancel(self) -> None:
        if self.job:
            self.job.is_cancelled = True
            self._worker.stop()
            self._worker.start()
