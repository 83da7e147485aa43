"""A thread through which a job's processes exchange values, and learn that one has failed.

A process that waits inside torch hears no signal, and on a GPU does not notice a dead peer. So all
long waits happen here, in Python, while the threads compare states about once a second.
"""

import os
import pickle
import threading
from enum import IntEnum
from typing import Any

import torch

from lcl_core.errors import LclError, Stopped
from lcl_core.support.progress import log
from lcl_core.training.signals import request_stop

_BEAT_SECONDS = 1.0
#: Time to write a checkpoint. SLURM and torchrun kill 30 s after they ask to stop.
_GRACE_SECONDS = 25.0
_LOST = (
    "Another process of this job has ended without a word: it was killed, ran out of memory, or "
    "lost its node. The same command resumes the run."
)


class _State(IntEnum):
    WORKING = 0
    WAITING = 1
    DONE = 2
    STOPPED = 3
    FAILED = 4


class Pulse:
    """Takes over `group`, a gloo group that nothing else may hold or use."""

    def __init__(self, group: Any) -> None:
        self._group, self._rank = group, group.rank()
        self._changed = threading.Condition()
        self._state, self._message = _State.WORKING, b""
        self._answers: list[bytes] = []
        #: Why the job is ending, and whether this process gave that reason.
        self._ending: LclError | None = None
        self._is_cause = False
        self._on_main_thread = threading.current_thread() is threading.main_thread()
        self._deadline = threading.Timer(_GRACE_SECONDS, self._give_up)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def exchange(self, value: Any) -> list[Any]:
        """Every process's value, in order of rank, once all have given one."""
        self._post(_State.WAITING, b"" if value is None else pickle.dumps(value))
        with self._changed:
            while self._state is _State.WAITING and not self._ending:
                self._changed.wait(_BEAT_SECONDS)
        if self._ending:
            raise self._ending
        answers, self._answers = self._answers, []
        return [pickle.loads(each) if each else None for each in answers]

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        """Tells the others of `error`. Raises theirs, if that is what really ended the job."""
        self._post(*self._last_words(error))
        try:
            self._thread.join()
        finally:
            self._deadline.cancel()
        if self._ending and not self._is_cause and type(error) is not type(self._ending):
            raise self._ending from error

    def _last_words(self, error: BaseException | None) -> tuple[_State, bytes]:
        if error is None:
            return _State.DONE, b""
        if isinstance(error, Stopped | KeyboardInterrupt):
            state, text = _State.STOPPED, "was told to stop. The same command resumes the run."
        else:
            kind = "" if isinstance(error, LclError) else f"{type(error).__name__}: "
            state, text = _State.FAILED, f"failed: {kind}{error}"
        return state, f"Process {self._rank} {text}".encode(errors="backslashreplace")

    def _post(self, state: _State, message: bytes) -> None:
        with self._changed:
            self._state, self._message = state, message
            self._changed.notify_all()

    def _run(self) -> None:
        try:
            while self._beat():
                pass
        except Exception:  # Whatever ends this thread, nobody may be left waiting for it.
            self._end(LclError(_LOST))
        # Closing its connections passes a loss on to those who are not the dead one's neighbours.
        del self._group

    def _beat(self) -> bool:
        """One round among all processes. Returns whether another follows."""
        with self._changed:
            self._changed.wait_for(lambda: self._state is not _State.WORKING, _BEAT_SECONDS)
            state, message = self._state, self._message
        headers = torch.empty(self._group.size(), 2, dtype=torch.int64)
        self._group.allgather([list(headers)], [torch.tensor([state, len(message)])]).wait()
        states, sizes = headers.T.tolist()
        worst = max(states)
        if worst >= _State.STOPPED:
            if not self._ending:
                cause = states.index(worst)
                text = self._fetch(cause, sizes[cause], message).decode()
                self._is_cause = state == worst
                self._end(Stopped(text) if worst == _State.STOPPED else LclError(text))
            # A launcher may kill all at the first exit, so a stop waits for the checkpoint.
            return isinstance(self._ending, Stopped) and min(states) < _State.DONE
        if _State.WORKING in states:
            return True
        if worst == _State.DONE:
            if _State.WAITING in states:
                self._end(LclError("The processes of this job were not given the same work."))
            return False
        answers = [self._fetch(rank, size, message) for rank, size in enumerate(sizes)]
        with self._changed:
            if self._state is _State.WAITING:
                self._answers = answers
                self._post(_State.WORKING, b"")
        return True

    def _fetch(self, rank: int, size: int, own: bytes) -> bytes:
        content = bytearray(own if rank == self._rank else size)
        if size:
            self._group.broadcast(torch.frombuffer(content, dtype=torch.uint8), rank).wait()
        return bytes(content)

    def _end(self, reason: LclError) -> None:
        with self._changed:
            if self._ending:
                return
            self._ending = reason
            self._changed.notify_all()
            if self._state is _State.WORKING:
                self._deadline.start()
                if self._on_main_thread:
                    request_stop()

    def _give_up(self) -> None:
        """Nothing else ends a wait for a GPU. What is on disk survives any exit."""
        log.error("%s", self._ending)
        os._exit(1)
