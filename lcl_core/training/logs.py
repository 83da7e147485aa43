"""Each step's loss, for TensorBoard and as CSV."""

from collections.abc import Sequence
from contextlib import ExitStack

from lcl_core.training.runtime import Job

LOSSES = "loss.csv"


class Logs(ExitStack):
    """Only the first process writes. Steps that an interruption undid are dropped from both."""

    def __init__(self, job: Job, earlier: Sequence[float]) -> None:
        super().__init__()
        self._step = len(earlier)
        self._board = None
        if job.runtime.is_first:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(job.folder / "tensorboard", purge_step=self._step + 1)
            self.enter_context(self._board)
            self._table = self.enter_context((job.folder / LOSSES).open("w", buffering=1))
            self._table.write("step,loss\n")
            self._table.writelines(f"{n},{loss}\n" for n, loss in enumerate(earlier, start=1))

    def add(self, losses: Sequence[float]) -> None:
        for loss in losses:
            self._step += 1
            if self._board:
                self._board.add_scalar("loss", loss, self._step)
                self._table.write(f"{self._step},{loss}\n")
