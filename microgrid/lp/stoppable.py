"""A long solve that Ctrl-C stops at once, and whose progress ticks.

PIQP holds the interpreter until it ends, and HiGHS looks for an interrupt only in some of its phases. So
they run in another process, which can always be killed.
"""

import ctypes
import multiprocessing
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from contextlib import closing
from multiprocessing.connection import Connection

from microgrid.errors import SolverError
from microgrid.lp.matrix import Matrix
from microgrid.parallel.idle import do_idle_work
from microgrid.parallel.workers import Processes
from microgrid.progress import progress

_TICK_SECONDS = 0.25
_SET_PARENT_DEATH_SIGNAL = 1  # Linux's PR_SET_PDEATHSIG


def can_fork() -> bool:
    """A fork takes milliseconds, where a new worker has to import the solvers."""
    return sys.platform == "linux" and threading.current_thread() is threading.main_thread()


def stoppably[Answer](solve: Callable[[Matrix], Answer], matrix: Matrix) -> Answer:
    """`solve(matrix)`, with its errors."""
    if multiprocessing.parent_process():  # a worker is killed by its own parent
        return solve(matrix)
    try:
        return _in_fork(solve, matrix) if can_fork() else _in_worker(solve, matrix)
    except EOFError, BrokenExecutor:
        raise SolverError(
            "The solver's process died. If memory ran out, set a longer project.step."
        ) from None


def _tick_until(is_done: Callable[[], object], matrix: Matrix) -> None:
    do_idle_work()
    with progress(None, f"Solving for {len(matrix.cost):,} variables") as bar:
        bar.bar_format = "{desc}: {elapsed}"
        while not is_done():
            bar.update(0)


def _in_worker[Answer](solve: Callable[[Matrix], Answer], matrix: Matrix) -> Answer:
    with closing(Processes(1)) as worker:
        future = worker.submit(solve, matrix)
        _tick_until(lambda: wait([future], _TICK_SECONDS).done, matrix)
        return future.result()


def _in_fork[Answer](solve: Callable[[Matrix], Answer], matrix: Matrix) -> Answer:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_answer, args=(solve, matrix, sender))
    with sender, warnings.catch_warnings():
        # Python warns of other threads' locks, and the child takes none.
        warnings.simplefilter("ignore", DeprecationWarning)
        child.start()
    try:
        _tick_until(lambda: receiver.poll(_TICK_SECONDS), matrix)
        answer = receiver.recv()
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(solve: Callable[[Matrix], object], matrix: Matrix, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    try:
        sender.send(solve(matrix))
    except Exception as error:
        sender.send(error)
