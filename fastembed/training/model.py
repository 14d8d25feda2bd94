"""The base class of every model. It turns a training call into a session, or resumes one."""

import logging
import math
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from fastembed._base import checks, settings
from fastembed._base.settings import Flag, Setting
from fastembed._base.threads import thread_count
from fastembed.files.streams import File, check_writable, is_local, local_path, name_of
from fastembed.formats.fields import Field, Group
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Saveable
from fastembed.training.checkpoints import Checkpoints
from fastembed.training.run import Run, Schedule
from fastembed.training.session import Report, Session
from fastembed.training.task import Fingerprint, Task, checksum

logger = logging.getLogger(__name__)


class SavedSettings(Field):
    """All of a model's settings. One that a file lacks keeps its class's default."""

    def save(self, owner: Any, contents: Contents) -> None:
        contents.settings |= {name: getattr(owner, name) for name in self._names(owner)}

    def load(self, owner: Any, contents: Contents) -> None:
        for name in self._names(owner):
            if name in contents.settings or not hasattr(owner, name):
                setattr(owner, name, contents.settings[name])

    def _names(self, owner: Any) -> list[str]:
        return [name for name, x in settings.declared(owner).items() if x.is_saved]


def _local_file(name: str, path: Any) -> Any:
    if not (path is None or is_local(path)):
        raise TypeError(f"{name} must be the path of a local file, not {path!r}")
    return path


def _minutes(name: str, minutes: Any) -> float | None:
    return None if minutes is None else checks.number(name, minutes, 0)


class Model(Saveable):
    """A subclass declares its settings, builds a task, and passes it to `_train`."""

    seed: Annotated[int | None, Setting(partial(checks.optional_integer, low=0))]
    workers: Annotated[int, Setting(checks.workers, is_fixed=False)]
    deterministic: Flag = False
    # A path belongs to one machine, so these are not saved.
    checkpoint: Annotated[File | None, Setting(_local_file, False, False)] = None
    checkpoint_minutes: Annotated[float | None, Setting(_minutes, False, False)] = None

    _saved_fields: ClassVar[tuple[Field | Group, ...]] = (
        Field("_run", "run", saved_as=Run.saved, loaded_as=Run.loaded, default=None),
        Field("_digests", "checkpointed_calls", loaded_as=dict, default=None),
        Field("_origin", "pretrained_checksum", loaded_as=int, default=None),
    )
    _describes_data: ClassVar[tuple[str, ...]] = ()  # attributes that a checkpoint never replaces
    _run: Run | None = None  # the latest training call
    _digests: dict[str, int] | None = None  # of the calls that had a checkpoint, by number
    _origin: int | None = None  # see `_note_pretrained`; 0 without any, and None if not known
    _own_checkpoint: File | None = None
    callbacks: Sequence[Any] = ()  # for the training calls that are given none

    def _configure(self, arguments: Mapping[str, Any]) -> None:
        """Take the settings among a constructor's arguments, and start with no history."""
        names = settings.declared(self)
        vars(self).update((name, arguments[name]) for name in names if name in arguments)
        self._check_settings()
        self._checkpoints()
        self.train_count = 0
        self.epoch_losses: list[float] = []
        self._entropy = secrets.randbits(53)  # stands in for seed=None

    def _check_settings(self) -> None:
        settings.check(self)

    def _fixed_settings(self) -> dict[str, Any]:
        """Return the settings that a resumed run must share with its checkpoint."""
        return settings.fixed(self)

    def _note_pretrained(self, rows: np.ndarray) -> None:
        """A checkpoint serves only a call that starts from the same rows, in whatever order."""
        if self.checkpoint is not None:
            bits = np.asarray(rows, np.float32).view(np.uint32)
            self._origin = checksum(bits.sum(axis=0, dtype=np.uint64))

    def _is_users(self, name: str) -> bool:
        return name not in (*settings.declared(self), "callbacks") and super()._is_users(name)

    @property
    def _seed(self) -> int:
        return self._entropy if self.seed is None else self.seed

    @_seed.setter
    def _seed(self, seed: int) -> None:
        self._entropy = seed

    def __getstate__(self) -> dict[str, Any]:
        paths = vars(self).keys() & {
            "checkpoint",
            "checkpoint_minutes",
            "_own_checkpoint",
            "temp_dir",
        }
        return vars(self) | {"callbacks": ()} | dict.fromkeys(paths)

    def _train(
        self,
        make_task: Callable[[], Task[Any]],
        schedule: Schedule,
        callbacks: Sequence[Any],
        compute_loss: bool,
        deadline: float = math.inf,
    ) -> Report:
        """Train, from the checkpoint if there is one. Given its own schedule, `_run` continues."""
        before, checkpoints = dict(vars(self)), self._checkpoints()
        is_taken = checkpoints is not None and self._take_checkpoint(schedule)
        try:
            task = make_task()
            threads = thread_count(self.workers) if task.is_local else 1
            run = Run(schedule, threads, compute_loss, task.fingerprint)
            if (begun := self._run) and (is_taken or begun.schedule is schedule):
                if begun.schedule.call > schedule.call:
                    return self._skip(run)
                begun.check_same(run, self.deterministic)
                run, begun.threads = begun, threads
        except BaseException:
            self.__dict__ = before if is_taken else vars(self)
            raise
        if run is not self._run:
            self._run, self.train_count = run, schedule.call + 1
            self.epoch_losses = []
        self._begin(run)
        if checkpoints:
            self._own_checkpoint, self._origin = self.checkpoint, self._origin or 0
            self._digests = {**(self._digests or {}), str(schedule.call): run.digest()}
        hooks = self._record, self._shown, callbacks, checkpoints
        try:
            limits = self.deterministic, deadline, self._brief_size()
            return Session(task, run, *hooks, *limits, self._stops_early, self._committed).train()
        except (KeyboardInterrupt, OSError) as error:  # the second as a checkpoint is written
            vars(error)["model"] = self._shown()  # a constructor has no other way to return it
            raise
        finally:
            if schedule.finish_time is not None:  # only now are the epochs known
                self._begin(run)
            if run.is_finished and not isinstance(run.data, Fingerprint):
                run.data = Fingerprint(task.size)  # which lets go of the corpus

    def _committed(self) -> None:
        """Called whenever training has left its changes in the model's arrays."""

    def _brief_size(self) -> int:
        """Return a size of batch that is sure to train in a moment."""
        return 0

    def _stops_early(self) -> bool:
        """Return whether to leave out the epochs that remain."""
        return False

    def _begin(self, run: Run) -> None:
        """A subclass may show the run's schedule in its attributes."""

    def _record(self, report: Report) -> None:
        if self._run and self._run.compute_loss:
            self.epoch_losses.append(report.loss)

    def _shown(self) -> object:
        """Return the model as the user knows it."""
        return self

    def _checkpoints(self) -> Checkpoints | None:
        path, minutes = self.checkpoint, self.checkpoint_minutes
        if path is None:
            if minutes is not None:
                raise ValueError("checkpoint_minutes needs a file to save to; give checkpoint too")
            return None
        check_writable(path)

        def save() -> None:
            self.save(path, ignore=self._unsavable_attributes())  # such as a user's logger

        return Checkpoints(save, None if minutes is None else 60 * minutes)

    def _take_checkpoint(self, schedule: Schedule) -> bool:
        """Become the model in `checkpoint`, if that has come further than this one."""
        path = self.checkpoint or ""
        if path == self._own_checkpoint or not os.path.exists(local_path(path)):
            return False
        refusal = ValueError(
            f"{name_of(path)} is damaged, or no checkpoint of this kind of model; name another file"
        )
        try:
            saved = type(self).load(path)
        except ValueError as error:
            raise refusal from error
        saved._check_settings()
        if saved._file_kind != self._file_kind or (run := saved._run) is None:
            raise refusal
        ours, theirs = self._fixed_settings(), saved._fixed_settings()
        if run.schedule.call == schedule.call:
            ours, theirs = ours | schedule.arguments(), theirs | run.schedule.arguments()
        if changed := [f"{x}={theirs[x]!r}, not {ours[x]!r}" for x in ours if ours[x] != theirs[x]]:
            raise ValueError(
                f"the checkpoint {name_of(path)} has {'; '.join(changed)}; "
                "give its settings to resume, or remove it to start anew"
            )
        if saved._origin not in (None, self._origin or 0):
            raise ValueError(
                f"the checkpoint {name_of(path)} began from other pretrained vectors or words; "
                "repeat its call to resume, or remove it to start anew"
            )
        own = self._run if self._run and self._run.schedule is schedule else None
        reached = (own.epoch, own.batch) if own else (0, 0)
        if (run.schedule.call, run.epoch, run.batch) < (schedule.call, *reached):
            return False
        kept = {*settings.declared(self), *self._describes_data, "_origin"}
        vars(self).update((name, value) for name, value in vars(saved).items() if name not in kept)
        logger.info("resuming from %s after %d epochs", name_of(path), run.epoch)
        return True

    def _skip(self, run: Run) -> Report:
        """Pass over a call that a program made before the one in which it was stopped."""
        if (self._digests or {}).get(str(run.schedule.call)) != run.digest():
            raise ValueError(
                f"the checkpoint {name_of(self.checkpoint or '')} is from a later training call "
                "of another run; load it to go on from there, or remove it to start anew"
            )
        self.train_count = run.schedule.call + 1
        self._begin(run)
        return Report()
