"""Running a search's simulations on several cores, and telling someone how far it is."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from microgrid.errors import InputError
from microgrid.progress import progress

_MOST_THREADS = 4  # the Python between two simulations leaves no work for more
_LEAST_SHARED_STEPS = 6000  # a shorter run is mostly Python, over which threads would only quarrel


class Progress(NamedTuple):
    """How far a design has come."""

    share: float  # from 0 to 1, roughly
    doing: str
    runs: int


class Work:
    """The simulator releases the interpreter, so threads run side by side. Results do not depend on them."""

    def __init__(self, threads: int, pool: ThreadPoolExecutor, tell: Callable[[Progress], object]) -> None:
        self.threads, self._pool, self._tell = threads, pool, tell
        self.progress = Progress(0.0, "", 0)

    def begin(self, share: float, doing: str) -> None:
        self.progress = Progress(max(share, self.progress.share), doing, self.progress.runs)
        self._tell(self.progress)

    def map[Item, Answer](
        self, judge: Callable[[Item], Answer], items: Sequence[Item], alone: bool = False
    ) -> list[Answer]:
        """`alone` keeps the calls in this thread, for code that may not expect others."""
        answers: dict[int, Answer] = {}
        waiting = iter(list(enumerate(items)))

        def work_off() -> None:
            for index, item in waiting:
                answers[index] = judge(item)

        helpers = [
            self._pool.submit(work_off) for _ in range(1, 1 if alone else min(self.threads, len(items)))
        ]
        work_off()
        for helper in helpers:
            helper.result()
        self.progress = self.progress._replace(runs=self.progress.runs + len(items))
        self._tell(self.progress)
        return [answers[index] for index in range(len(items))]


@contextmanager
def working(
    step_count: int, workers: int | None = None, on_progress: Callable[[Progress], object] | None = None
) -> Iterator[Work]:
    """For runs of this many steps. Without `on_progress`, a bar shows on stderr."""
    from loky import cpu_count

    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}. Give 1 or more.")
    threads = workers or (min(cpu_count(), _MOST_THREADS) if step_count >= _LEAST_SHARED_STEPS else 1)
    with ThreadPoolExecutor(threads) as pool, progress(None, "Designing", total=100) as bar:
        bar.bar_format = "{percentage:3.0f}% {elapsed} {desc}"

        def show(now: Progress) -> None:
            bar.set_description_str(f"{now.doing} ({now.runs:,} designs tried)", refresh=False)
            bar.update(round(100 * now.share) - bar.n)

        bar.miniters = 0
        yield Work(threads, pool, on_progress or show)
