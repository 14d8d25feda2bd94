"""Checkpoints of a model, and continuing a training call that did not finish."""

import logging
import os
from dataclasses import asdict, dataclass
from typing import Any

from fastembed import _checks
from fastembed._files import File, check_writable, is_local, local_path, name_of
from fastembed.formats.saveable import Saveable
from fastembed.models._settings import Settings, check_callbacks
from fastembed.training.checkpoints import Checkpoints, Position
from fastembed.training.trainer import Schedule

logger = logging.getLogger(__name__)

_FREE_SETTINGS = ("workers", "memory_limit", "cache_corpus", "comment")


@dataclass
class Run:
    """The latest training call."""

    schedule: Schedule
    corpus: list[int | None]  # its size, and its checksum if anything could save during the call
    position: Position
    threads: int
    compute_loss: bool

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "Run":
        schedule, position = Schedule(**saved["schedule"]), Position(**saved["position"])
        for name in ("seed", "call", "epochs"):
            _checks.integer(name, getattr(schedule, name), 0)
        _checks.integer("epoch", position.epoch, 0, schedule.epochs)
        _checks.integer("chunk", position.chunk, 0, 2**62)
        return cls(
            schedule, list(saved["corpus"]), position, saved["threads"], saved["compute_loss"]
        )

    def saved(self) -> dict[str, Any]:
        return asdict(self)


class Resumable(Settings, Saveable):
    checkpoint: File | None
    checkpoint_minutes: float | None
    train: Any
    _run_state: Run | None = None
    _is_resuming = False

    def resume(
        self, corpus_iterable: Any = None, corpus_file: Any = None, callbacks: Any = ()
    ) -> tuple[int, int]:
        """Finish the training call that was under way when this model was saved or interrupted.

        Give the same corpus. Returns what `train` does, which is (0, 0) if nothing was left.
        """
        if (run := self._run_state) is None:
            raise RuntimeError("the model has not begun training, so there is nothing to resume")
        self._is_resuming = True
        try:
            return self.train(
                corpus_iterable,
                corpus_file,
                total_words=run.corpus[0] or vars(self)["corpus_total_words"],
                epochs=run.schedule.epochs,
                compute_loss=run.compute_loss,
                callbacks=check_callbacks(callbacks),
            )
        finally:
            self._is_resuming = False

    def _fixed_settings(self) -> dict[str, Any]:
        """Return the settings that a resumed run must share with its checkpoint."""
        return {x: getattr(self, x) for x in self._setting_names() if x not in _FREE_SETTINGS}

    def _take_checkpoint(self) -> bool:
        """Become the model in `checkpoint`, if that exists."""
        if self._checkpoints() is None or not os.path.exists(
            local_path(path := self.checkpoint or "")
        ):
            return False
        saved = type(self).load(path)
        saved._check_settings()
        if saved.file_kind != self.file_kind or saved._run_state is None:
            raise ValueError(
                f"{name_of(path)} is no checkpoint of a {self.file_kind}; name another file"
            )
        ours, theirs = self._fixed_settings(), saved._fixed_settings()
        if changed := [f"{x}={theirs[x]!r}, not {ours[x]!r}" for x in ours if ours[x] != theirs[x]]:
            raise ValueError(
                f"the checkpoint {name_of(path)} has {'; '.join(changed)}; "
                "give its settings to resume, or remove it to start anew"
            )
        kept = (*_FREE_SETTINGS, "checkpoint", "checkpoint_minutes", "temp_dir", "hashfxn")
        vars(self).update((name, value) for name, value in vars(saved).items() if name not in kept)
        logger.info("resuming from %s at %s", name_of(path), saved._run_state.position)
        return True

    def _checkpoints(self) -> Checkpoints | None:
        path, minutes = self.checkpoint, self.checkpoint_minutes
        if path is None:
            if minutes is not None:
                raise ValueError("checkpoint_minutes needs a file to save to; give checkpoint too")
            return None
        if not is_local(path):
            raise TypeError(f"checkpoint must be the path of a local file, not {path!r}")
        check_writable(path)
        seconds = None if minutes is None else 60 * _checks.number("checkpoint_minutes", minutes, 0)
        return Checkpoints(lambda: self.save(path), seconds)

    def _check_same_run(self, run: Run, corpus: list[int | None], threads: int) -> None:
        if any(a != b for a, b in zip(run.corpus, corpus, strict=True) if None not in (a, b)):
            raise ValueError(
                f"this corpus, of {corpus[0]} {run.schedule.unit}, differs from the one of "
                f"{run.corpus[0]} that the run began on; give that one, or start anew"
            )
        if self.deterministic and threads != run.threads:
            raise ValueError(
                f"the run began with workers={run.threads}, and with {threads} it would not be "
                "deterministic; give the same number"
            )
