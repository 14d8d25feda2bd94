"""Running work on a pool of threads, in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from threading import Thread, current_thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(workers: int) -> int:
    """Take -1 as every core that this process may use."""
    return _core_count() if workers == -1 else workers


@cache
def _core_count() -> int:
    from joblib import cpu_count  # it knows a container's quota

    return int(cpu_count())


@contextmanager
def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    backlog: int,
    stop: Callable[[], None] = lambda: None,
    pool: Executor | None = None,
) -> Iterator[Iterator[Result]]:
    """Map on threads, or on `pool`, reading `items` in the caller's thread at most `backlog` ahead.

    However the block ends, `stop` is called to hurry the running calls, and no thread is left.
    """
    threads: list[Thread] = []  # the pool loses track of one that Ctrl-C meets as it starts
    pool = pool or ThreadPoolExecutor(
        workers, "fastembed", lambda: threads.append(current_thread())
    )

    def results() -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > backlog or pending[0].done()):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    try:
        yield results()
    finally:
        stop()
        pool.shutdown(cancel_futures=True)
        for thread in threads:
            thread.join()


def _result(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], timeout=0.2)  # an endless wait would hold off Ctrl-C on Windows
    return future.result()
