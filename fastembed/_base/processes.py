"""A pool of processes that notices when one of them dies."""

import multiprocessing
import pickle
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any


class ProcessPool(ThreadPoolExecutor):
    """Threads hand each call to an idle process, and wait for its answer.

    Each process has pipes of its own, which end when it does. The standard pool's processes share
    theirs, and it waits for ever on the rest of a message whose sender was killed.
    """

    def __init__(self, workers: int, start_method: str | None = None) -> None:
        super().__init__(2 * workers, "fastembed")  # so that the next call is already pickled
        context: Any = multiprocessing.get_context(start_method)
        self._processes: list[Any] = []
        self._idle: SimpleQueue[tuple[Any, Any, Any]] = SimpleQueue()
        for _ in range(workers):
            (their_questions, questions), (answers, their_answers) = (
                context.Pipe(False) for _ in range(2)
            )
            with their_questions, their_answers:
                ends = their_questions, their_answers, (questions, answers)
                (process := context.Process(target=_serve, args=ends, daemon=True)).start()
            self._processes.append(process)
            self._idle.put((process, questions, answers))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, (fn, args, kwargs))

    def _call(self, call: tuple[Any, ...]) -> Any:
        question = pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
        process, questions, answers = worker = self._idle.get()
        try:
            questions.send_bytes(question)
            answer = answers.recv_bytes()
        except (EOFError, OSError):
            process.join(1)
            raise RuntimeError(
                f"a worker process ended abruptly, with status {process.exitcode}; if it was "
                "killed for lack of memory, use fewer workers"
            ) from None
        finally:
            self._idle.put(worker)
        result, error = pickle.loads(answer)
        if error is not None:
            raise error
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Calls that are still running are abandoned."""
        for process in self._processes:
            process.kill()
        super().shutdown(wait, cancel_futures=cancel_futures)
        for process in self._processes:
            process.join()
        while not self._idle.empty():
            for end in self._idle.get()[1:]:
                end.close()


def _serve(questions: Any, answers: Any, parents_ends: tuple[Any, Any]) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for end in parents_ends:
        end.close()
    with suppress(EOFError, OSError):
        while True:
            function, args, kwargs = questions.recv()
            try:
                answer: tuple[Any, Any] = function(*args, **kwargs), None
            except Exception as error:
                answer = None, error
            answers.send(answer)
