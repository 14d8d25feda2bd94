"""The client's part in training: it forms a group of workers, and tells them which rounds to run.

The model goes out once, and comes back only when it is asked for. If a worker is lost, the others
form a new group, with the newest model that any of them has.
"""

import logging
import pickle
import secrets
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from fastembed.distributed import member
from fastembed.distributed.calls import dask, submit
from fastembed.distributed.member import Group, Mailbox, Member
from fastembed.distributed.post import BrokenGroupError
from fastembed.distributed.replica import Snapshot
from fastembed.distributed.roster import PATIENCE, Roster
from fastembed.distributed.tasks import Round, Shard
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.training.task import Batch, Outcome
from fastembed.training.tuning import Tuning

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

_MOST_ATTEMPTS = 10  # at one cycle


@dataclass(frozen=True, eq=False)
class Cycle:
    """Some rounds, after the last of which all rows are exchanged."""

    shares: list[float]  # of the epoch, at which they begin and end
    hot_rows: list[int]  # for each


class Crew:
    """To the session this is the weights, and also their one worker."""

    batches_per_merge = 0
    _weights: WindowWeights  # the client's

    def __init__(
        self, client: Any, shards: list[Shard], addresses: list[str], lookup: Lookup
    ) -> None:
        self._client, self._shards, self._lookup = client, shards, lookup
        self._roster = Roster(client)
        self._homes = list(addresses)  # of each shard
        self._group = Group(secrets.token_hex(8), 0)
        self._members: list[str] = []  # by rank; empty while there is no working group
        self._mailboxes: list[Any] = []  # whose futures keep the replicas on the workers
        self._rounds: list[Round] = []  # all that were ordered
        self._rounds_here = self._rounds_there = 0  # in the client's model, and in the workers'
        self._digest: int | None = None  # of the client's model, as the workers last knew it
        self._keeps_replicas = self._has_unsent_changes = self._has_failed = False
        self._stop, self._was_stopped = np.zeros(1, np.intc), False

    def offer(self, weights: WindowWeights) -> None:
        """Take the client's weights, which go to the workers if a callback has changed them."""
        self._weights = weights
        if self._rounds_here == len(self._rounds) and (digest := _digest(weights)) != self._digest:
            self._digest, self._members, self._keeps_replicas = digest, [], False

    def matrices(self) -> list[np.ndarray]:
        return self._weights.matrices()

    def tuning(self, threads: int, rate: float) -> Tuning:
        return self._weights.tuning(self._shards[0].threads, rate)

    def worker(self, tuning: Tuning, stop: np.ndarray) -> "Crew":
        self._stop = stop
        return self

    def train(
        self, batch: Batch[Cycle], seed: int, number: int, first_rate: float, last_rate: float
    ) -> Outcome:
        if self._has_failed or self._was_stopped:
            return 0, 0.0, False
        cycle, first = batch.data, len(self._rounds)
        rates = np.interp(cycle.shares, batch.progress, (first_rate, last_rate)).tolist()
        plan = list(zip(pairwise(cycle.shares), pairwise(rates), cycle.hot_rows, strict=True))
        self._rounds += [
            Round(first + at, seed, *each, at + 1 == len(plan)) for at, each in enumerate(plan)
        ]
        try:
            return *self._persist(lambda: self._train(first, self._stop), self._stop), False
        except (InterruptedError, FloatingPointError) as error:
            self._was_stopped = True
            return 0, 0.0, isinstance(error, FloatingPointError)

    def fetch(self) -> None:
        """Bring the workers' model into the client's matrices."""
        if self._has_failed or self._rounds_here == len(self._rounds):
            return
        go_on = np.zeros(1, np.intc)

        def collect() -> list[list[np.ndarray]]:
            if self._rounds_there < len(self._rounds) and not self._was_stopped:
                self._train(len(self._rounds), go_on)
            return self._ask_all(go_on, Member.owned_rows, self._has_unsent_changes)

        slices = self._persist(collect, go_on)
        for rank, parts in enumerate(slices):
            for matrix, part in zip(self.matrices(), parts, strict=True):
                matrix[rank :: len(slices)] = part
        self._rounds_here, self._digest = len(self._rounds), _digest(self._weights)
        self._has_unsent_changes = False

    def _train(self, first_counted: int, stop: np.ndarray) -> tuple[int, float]:
        """Run the rounds that the workers' model lacks."""
        rounds = self._rounds[self._rounds_there :]
        words, losses = zip(*self._ask_all(stop, Member.train, rounds, first_counted), strict=True)
        self._rounds_there = len(self._rounds)
        self._has_unsent_changes &= not rounds
        return sum(words), sum(losses)

    def _persist(self, action: Callable[[], Result], stop: np.ndarray) -> Result:
        """Run an action with a working group, and with a new one for as long as workers fail."""
        attempt = 0
        while True:
            attempt += 1
            try:
                live = self._live_workers(stop)
                if (homes := _rehomed(self._homes, live)) != self._homes or not self._members:
                    self._homes = homes
                    self._regroup(stop)
                return action()
            except (BrokenGroupError, CancelledError, dask().KilledWorker) as error:
                logger.warning("%s; forming a new group of workers", error)
                self._members = []
                if attempt == _MOST_ATTEMPTS:
                    self._has_failed, self._mailboxes = True, []
                    raise RuntimeError(
                        "the workers keep failing; see their logs and their memory limits, and "
                        "check that they can reach each other"
                    ) from error
            except (InterruptedError, FloatingPointError, KeyboardInterrupt):
                self._members = []
                raise
            except Exception:
                self._has_failed, self._mailboxes = True, []
                raise

    def _live_workers(self, stop: np.ndarray) -> list[str]:
        def check() -> None:
            if stop[0]:
                raise InterruptedError

        return list(self._roster.awaited(check, self._was_stopped))

    def _regroup(self, stop: np.ndarray) -> None:
        """Halt the workers that hold shards, and give them all the newest model."""
        client, run, self._members = self._client, self._group.run, []
        homes = list(dict.fromkeys(self._homes))
        halts = {x: submit(client, member.halt, run, self._was_stopped, workers=[x]) for x in homes}
        found = dict(zip(homes, self._gather(halts, stop), strict=True))
        held = {x: found[x] for x in homes if found[x] and self._keeps_replicas}
        newest = max(held.values(), default=None)
        current = [x for x in held if held[x] == newest]
        behind = [x for x in homes if x not in current]
        members = current[:1] + behind + current[1:]
        self._group = Group(run, self._group.number + 1)
        mailboxes = {
            x: submit(client, Mailbox, self._group, x in held, workers=[x], actor=True)
            for x in members
        }
        self._mailboxes += mailboxes.values()  # beside the old ones, until they have the replicas
        actors = pickle.dumps(self._gather(mailboxes, stop))
        self._mailboxes, self._keeps_replicas = list(mailboxes.values()), True
        # If no worker has the model, the rounds since the client's copy are trained again.
        self._rounds_there = newest[1] if newest else self._rounds_here
        snapshot = None if newest else Snapshot(self._weights, self._lookup, self._rounds_here)
        self._has_unsent_changes, receivers = bool(newest), len(behind) - (not newest)
        joins = {}
        for rank, address in enumerate(members):
            shards = [x for x in self._shards if self._homes[x.number] == address]
            place = actors, rank, receivers, shards, None if rank else snapshot
            joins[address] = self._ask(address, Member.join, *place)
        self._gather(joins, stop)
        self._members = members

    def _ask(self, address: str, *call: Any) -> Any:
        return submit(self._client, member.call, self._group, *call, workers=[address])

    def _ask_all(self, stop: np.ndarray, *call: Any) -> list[Any]:
        return self._gather({x: self._ask(x, *call) for x in self._members}, stop)

    def _gather(self, futures: dict[str, Any], stop: np.ndarray) -> list[Any]:
        """Return each worker's result. Dask itself would wait for ever for one that is lost."""
        pool = ThreadPoolExecutor(len(futures), "fastembed")
        results = [pool.submit(_result, future) for future in futures.values()]
        try:
            while True:
                done, left = wait(results, PATIENCE, FIRST_EXCEPTION)
                found = [each.result() for each in results if each in done]
                if not left:
                    return found
                if stop[0]:
                    raise InterruptedError
                if lost := futures.keys() - self._roster.live(self._was_stopped).keys():
                    raise BrokenGroupError(f"lost the worker at {min(lost)}")
        finally:
            pairs = zip(futures.values(), results, strict=True)
            if waiting := [future for future, result in pairs if not result.done()]:
                self._client.cancel(waiting)
            # A result that is on its way cannot be cancelled, and must not hold up Ctrl-C.
            pool.shutdown(wait=not wait(results, 2 * PATIENCE).not_done)


def _result(future: Any) -> Any:
    if isinstance(result := future.result(), Exception):
        raise result
    return result


def _rehomed(homes: list[str], live: list[str]) -> list[str]:
    """Move lost workers' shards to the least busy, and a second shard to any worker without one."""
    homes, loads = list(homes), Counter(homes)
    for shard, home in enumerate(homes):
        idlest = min(live, key=loads.__getitem__)
        if home not in live or loads[home] > loads[idlest] + 1:
            homes[shard] = idlest
            loads.update({home: -1, idlest: 1})
    return homes


def _digest(weights: WindowWeights) -> int:
    arrays: list[pickle.PickleBuffer] = []
    total = zlib.crc32(pickle.dumps(weights, 5, buffer_callback=arrays.append))
    for array in arrays:
        total = zlib.crc32(array.raw(), total)
    return total
