"""Which of a cluster's workers can take work. Dask itself would wait for ever for the others."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from fastembed.distributed.calls import own_address, submit

PATIENCE = 0.25  # seconds between looks for Ctrl-C and for lost workers
_PAUSE_SECONDS = 6  # a shorter pause may only be for spilling
_SILENT_SECONDS = 120
_RESTART_SECONDS = 60  # that a cluster may be without any worker


class Roster:
    def __init__(self, client: Any) -> None:
        self._client, self._paused_since = client, dict[str, float]()

    def live(self, is_hurried: bool = False) -> dict[str, int]:
        """Return the threads of each worker that is not stalled. Raise if all are."""
        found, now = self._client.sync(self._client.scheduler.identity), time.monotonic()
        workers = found["workers"]
        paused = [x for x in workers if workers[x].get("status") == "paused"]
        self._paused_since = {x: self._paused_since.get(x, now) for x in paused}
        stalled = {x for x in paused if is_hurried or now - self._paused_since[x] > _PAUSE_SECONDS}
        latest = max((each["last_seen"] for each in workers.values()), default=0)
        stalled |= {x for x in workers if latest - workers[x]["last_seen"] > _SILENT_SECONDS}
        if workers and len(stalled) == len(workers):
            raise RuntimeError(
                "Dask has paused the workers, which are near their memory limit; raise that limit, "
                "or lower vector_size or memory_limit"
            )
        return {x: each["nthreads"] for x, each in workers.items() if x not in stalled}

    def awaited(
        self, check: Callable[[], None] = lambda: None, is_hurried: bool = False
    ) -> dict[str, int]:
        """Return `live`, once there are any. `check` may end the waiting by raising."""
        deadline, demand = time.monotonic() + _RESTART_SECONDS, None
        while not (live := self.live(is_hurried)):
            check()
            if is_hurried or time.monotonic() > deadline:
                raise RuntimeError(
                    "the cluster has lost all its workers; start some, and run this again, which "
                    "resumes from the checkpoint if there is one"
                )
            demand = demand or submit(self._client, own_address)  # an adaptive cluster needs a task
            time.sleep(PATIENCE)
        return live

    def result(self, future: Any) -> Any:
        """Return the result of a task that any worker may take."""
        while not future.done():
            try:
                future.exception(PATIENCE)
            except asyncio.TimeoutError:
                self.awaited()
        return future.result()
