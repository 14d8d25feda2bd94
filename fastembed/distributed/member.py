"""A worker's part in a group that trains together. The client calls it through Dask's tasks."""

import pickle
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed.distributed import tasks
from fastembed.distributed.calls import dask, own_address
from fastembed.distributed.post import BrokenGroupError, Letter, Post
from fastembed.distributed.replica import Offer, Replica, Rows, Snapshot
from fastembed.tasks.sentences import EncodedSentences


@dataclass(frozen=True)
class Group:
    run: str  # the training call, whose replicas pass from one group to the next
    number: int


class Member:
    def __init__(self, group: Group, replica: Replica | None) -> None:
        self.group, self.kept_replica, self.post = group, replica, Post()
        self.lock, self.stop = threading.Lock(), np.zeros(1, np.intc)
        self._shards: list[tuple[tasks.Shard, EncodedSentences]] = []
        self._courier = ThreadPoolExecutor(1, "fastembed")
        self._under_way: tuple[Offer, Future[list[Rows]]] | None = None

    @property
    def replica(self) -> Replica:
        if self.kept_replica is None or not self._shards:
            raise BrokenGroupError("a worker has restarted")
        return self.kept_replica

    def join(
        self,
        actors: bytes,
        rank: int,
        receivers: int,
        shards: list[tasks.Shard],
        snapshot: Snapshot | None,
    ) -> None:
        """The ranks from 1 to `receivers` lack the newest model, which rank 0 has or is given.

        It passes down a binary tree, so that no worker sends it more than twice.
        """
        post, replica = self.post, self.kept_replica
        post.actors, post.rank = pickle.loads(actors), rank
        for actor in post.actors:
            actor._future = None  # with it, a call whose connection fails would wait for ever
        if 0 < rank <= receivers:
            snapshot = post.receive("model", (rank - 1) // 2)
        if (newest := snapshot or (replica.snapshot() if replica else None)) is None:
            raise BrokenGroupError("a worker has restarted")
        children = range(2 * rank + 1, min(2 * rank + 2, receivers) + 1)
        post.send("model", dict.fromkeys(children, newest))
        if replica is None:
            replica = self.kept_replica = Replica(newest)
        elif snapshot:
            replica.catch_up(snapshot)
        replica.withdraw_offer()
        for shard in shards:
            corpus = tasks.corpus_of(shard)
            selection = replica.lookup.selection_for(corpus)
            self._shards.append((shard, EncodedSentences(corpus, selection)))

    def train(self, rounds: list[tasks.Round], first_counted: int) -> tuple[int, float]:
        """Return the words and the loss of the rounds from `first_counted` on."""
        replica, owners = self.replica, len(self.post.actors)
        for turn in rounds:
            if turn.number not in replica.outcomes:  # or else an earlier group got that far
                self._train_round(turn)
            self._await_cold_rows()
            self._exchange(turn.hot_rows)
            replica.rounds = turn.number + 1
            if turn.sends_cold_rows:
                offer = replica.offer(turn.hot_rows, None, owners)
                self._under_way = offer, self._courier.submit(replica.trade, offer, self.post)
        replica.outcomes = {at: x for at, x in replica.outcomes.items() if at >= first_counted}
        counted = replica.outcomes.values()
        return sum(x[0] for x in counted), sum(x[1] for x in counted)

    def owned_rows(self, has_unsent_changes: bool) -> list[np.ndarray]:
        """Return this worker's slice of each matrix, with every worker's changes in it."""
        replica = self.replica
        self._await_cold_rows()
        if has_unsent_changes:
            self._exchange(None)
        return [np.array(x[self.post.rank :: len(self.post.actors)]) for x in replica.merged]

    def halt(self, at_once: bool) -> None:
        """Wait for no other worker again. A round's training is finished unless `at_once`."""
        self.post.close()
        self.stop[0] |= at_once

    def _train_round(self, turn: tasks.Round) -> None:
        replica, found = self.replica, []
        for shard, sentences in self._shards:
            found += tasks.train(shard, sentences, replica.weights, turn, self.stop)
        if any(x[2] for x in found):
            raise FloatingPointError
        replica.outcomes[turn.number] = sum(x[0] for x in found), sum(x[1] for x in found)
        replica.note_commonest_changes()

    def _exchange(self, rows: int | None) -> None:
        offer = self.replica.offer(0, rows, len(self.post.actors))
        self.replica.take(offer, self.replica.trade(offer, self.post))

    def _await_cold_rows(self) -> None:
        if under_way := self._under_way:
            self._under_way = None
            self.replica.take(under_way[0], under_way[1].result())


# By run and address, since a local cluster's workers may share one process.
_members: weakref.WeakValueDictionary[tuple[str, str], Member] = weakref.WeakValueDictionary()


class Mailbox:
    """The actor that keeps a member alive. Dask drops it once the client lets go of it, or dies."""

    def __init__(self, group: Group, keeps_replica: bool) -> None:
        key = group.run, own_address()
        before = _members.get(key) if keeps_replica else None
        self._member = _members[key] = Member(group, before.kept_replica if before else None)
        weakref.finalize(self, self._member.halt, True)

    async def deliver(self, letter: Letter) -> None:
        self._member.post.accept(letter)


def halt(run: str, at_once: bool) -> tuple[int, int] | None:
    """Halt this worker's member. Return the exchanges and rounds in its replica, if it has one."""
    if (member := _members.get((run, own_address()))) is None:
        return None
    member.halt(at_once)
    with member.lock:
        replica = member.kept_replica
        return (replica.exchanges, replica.rounds) if replica else None


def call(group: Group, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a member's method. Errors that the client expects are returned, to spare the logs."""
    member = _members.get((group.run, own_address()))
    if member is None or member.group != group:
        return BrokenGroupError("a worker has restarted")
    dask().secede()  # a task that waits for other workers must not hold a thread of Dask's
    try:
        with member.lock:
            member.post.check_open()
            return method(member, *arguments)
    except (BrokenGroupError, FloatingPointError) as error:
        return type(error)(*error.args)  # without its traceback, which would hold the model
