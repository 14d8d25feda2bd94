"""The state of one training call: what it set out to do, and how far it has come."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.training.task import Fingerprint


@dataclass(frozen=True)
class Schedule:
    """Fixes every batch's rate and random numbers, whichever thread takes it and whenever."""

    seed: int
    call: int  # how many training calls the model has had before
    epochs: int
    rates: tuple[float, float]  # at the start and at the end
    rate_name: str = "alpha"  # what the user calls the first
    unit: str = "words"  # and what an epoch is made of
    # On the monotonic clock. With one, the clock sets the rate and ends the last epoch.
    finish_time: float | None = None

    def rate(self, epoch: int, progress: float) -> float:
        start, end = self.rates
        return start + (end - start) * (epoch + progress) / self.epochs

    def epoch_seed(self, epoch: int) -> int:
        sequence = np.random.SeedSequence(self.seed, spawn_key=(self.call, epoch))
        return int(sequence.generate_state(1, np.uint64)[0])

    def arguments(self) -> dict[str, Any]:
        names = "epochs", self.rate_name, f"min_{self.rate_name}"
        return dict(zip(names, (self.epochs, *self.rates), strict=True))


@dataclass(eq=False)
class Run:
    schedule: Schedule
    threads: int
    compute_loss: bool
    # Taking a fingerprint reads all the data, so that waits until one is saved or compared.
    data: Fingerprint | Callable[[], Fingerprint]
    epoch: int = 0
    batch: int = 0  # the epoch's batches before this one are trained
    loss: float = 0.0  # of those batches

    @property
    def is_finished(self) -> bool:
        return self.epoch == self.schedule.epochs

    def fingerprint(self) -> Fingerprint:
        self.data = self.data if isinstance(self.data, Fingerprint) else self.data()
        return self.data

    def digest(self) -> int:
        """Tells this call from others, whatever has become of the vocabulary since."""
        size, ordered, unordered, cells = self.fingerprint()
        data = unordered or cells or ordered
        return zlib.crc32(repr((self.schedule.arguments(), size, data)).encode())

    def check_same(self, other: "Run", is_deterministic: bool) -> None:
        """Refuse to continue this run on another call's data."""
        ours, theirs = self.fingerprint(), other.fingerprint()
        if any(a != b for a, b in zip(ours, theirs, strict=True) if None not in (a, b)):
            raise ValueError(
                f"this corpus, of {theirs.size} {self.schedule.unit}, differs from the one of "
                f"{ours.size} that the run began on; give that one, or start anew"
            )
        if is_deterministic and other.threads != self.threads:
            raise ValueError(
                f"the run began with workers={self.threads}, and with {other.threads} it would "
                "not be deterministic; give the same number"
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"data": self.fingerprint()}

    def saved(self) -> dict[str, Any]:
        return {
            "schedule": {k: v for k, v in asdict(self.schedule).items() if k != "finish_time"},
            "corpus": self.fingerprint(),
            "position": {"epoch": self.epoch, "chunk": self.batch, "loss": self.loss},
            "threads": self.threads,
            "compute_loss": self.compute_loss,
        }

    @classmethod
    def loaded(cls, saved: dict[str, Any]) -> "Run":
        schedule, position = Schedule(**saved["schedule"]), saved["position"]
        for name in ("seed", "call", "epochs"):
            checks.integer(name, getattr(schedule, name), 0)
        return cls(
            schedule,
            saved["threads"],
            saved["compute_loss"],
            Fingerprint(*saved["corpus"]),
            checks.integer("epoch", position["epoch"], 0, schedule.epochs),
            checks.integer("chunk", position["chunk"], 0, 2**62),
            position["loss"],
        )
