"""Everything that changes during training, and its checkpoint."""

import pickle
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.files import replacing
from lcl_core.support.formats import check_stamp, stamp
from lcl_core.support.progress import log
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule

CHECKPOINT = "checkpoint.pt"


class TrainingState:
    def __init__(self, model: nn.Module, schedule: Schedule, job: Job) -> None:
        self._model, self._runtime, self._clip_norm = model, job.runtime, schedule.clip_norm
        self._path = job.folder / CHECKPOINT
        self._parameters = [each for each in model.parameters() if each.requires_grad]
        self._optimizer = _optimizer(self._parameters, schedule, job.runtime.device)
        self._scaler = torch.amp.GradScaler(
            job.runtime.device.type, enabled=job.runtime.precision == "fp16"
        )
        self._best: dict[str, Any] | None = None
        #: One for each finished step.
        self.losses: list[float] = []
        # Another node's file system may show no checkpoint yet, or the one before.
        if content := job.runtime.broadcast(self._read() if job.runtime.is_first else None):
            self._restore(content)
        if schedule.optimizer == "sgd" and schedule.momentum:
            # Fused SGD leaves these uninitialised if fp16's scaler skips the first step.
            for each in self._parameters:
                self._optimizer.state[each].setdefault("momentum_buffer", torch.zeros_like(each))

    def backward(self, loss: Tensor) -> None:
        torch.autograd.backward(self._scaler.scale(loss))

    def update(self, rate: float) -> None:
        if self._runtime.world > 1:
            self._average_gradients()
        if self._clip_norm:
            self._scaler.unscale_(self._optimizer)
            nn.utils.clip_grad_norm_(self._parameters, self._clip_norm)
        self._optimizer.param_groups[0]["lr"] = rate
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()

    def _average_gradients(self) -> None:
        """One sum in a fixed order, which a resumed run repeats to the bit."""
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        flat = self._runtime.total(torch.cat([each.reshape(-1) for each in gradients]))
        means = flat.div_(self._runtime.world).split([each.numel() for each in gradients])
        for parameter, gradient, mean in zip(self._parameters, gradients, means, strict=True):
            parameter.grad = gradient.copy_(mean.view(gradient.shape))

    def consider(self, validate: Callable[[], float | None]) -> None:
        """Keeps the present weights if they score best so far."""
        share_buffers(self._model, self._runtime)
        score = validate()
        self._model.train()
        if score is not None and (self._best is None or score > self._best["score"]):
            weights = {name: each.clone() for name, each in self._model.state_dict().items()}
            self._best = {"score": score, "weights": weights}

    def finish(self, title: str) -> None:
        share_buffers(self._model, self._runtime)
        if self._best:
            self._model.load_state_dict(self._best["weights"])
        self._require_finite(title)
        self._model.eval()

    def save(self, title: str) -> None:
        self._require_finite(title)
        if self._runtime.is_first:
            content = {
                "model": self._model.state_dict(),
                "optimizer": self._optimizer.state_dict(),
                "scaler": self._scaler.state_dict(),
                "best": self._best,
                "losses": torch.tensor(self.losses, dtype=torch.float64),
            }
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                try:
                    torch.save(stamp("checkpoint") | content, file)
                except RuntimeError as error:
                    raise OSError("the checkpoint does not fit on the disk") from error
        self._runtime.barrier()

    def _read(self) -> dict[str, Any] | None:
        if not self._path.exists():
            return None
        try:
            content = torch.load(self._path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, ValueError, LookupError):
            log.warning("%s is damaged, so this training starts again.", self._path)
            return None
        check_stamp(content, "checkpoint", self._path)
        return content

    def _restore(self, content: dict[str, Any]) -> None:
        self._model.load_state_dict(content["model"])
        self._optimizer.load_state_dict(content["optimizer"])
        # Empty unless it was written in fp16, and a run may go on in another precision.
        if content["scaler"]:
            self._scaler.load_state_dict(content["scaler"])
        self._best, self.losses = content["best"], content["losses"].tolist()
        log.info("Resuming after step %d.", len(self.losses))

    def _require_finite(self, title: str) -> None:
        tensors = self._model.state_dict().values()
        if not torch.stack([each.isfinite().all() for each in tensors]).all():
            raise self.diverged(title, len(self.losses))

    def diverged(self, title: str, step: int) -> LclError:
        kept = f" The last good checkpoint is {self._path}." if self._path.exists() else ""
        return LclError(
            f"{title}: the loss or the weights were not finite by step {step}. "
            f"Lower the learning rate (lr), or add warmup_steps.{kept}"
        )


def share_buffers(model: nn.Module, runtime: Runtime) -> None:
    """Batch statistics differ between processes. The first one's count, as in a checkpoint."""
    if runtime.world == 1 or not (buffers := list(model.buffers())):
        return
    # As bytes, so that one exchange carries every type exactly.
    parts = [each.reshape(-1).view(torch.uint8) for each in buffers]
    first = runtime.total(torch.cat(parts) * runtime.is_first)
    for buffer, part in zip(buffers, first.split([len(each) for each in parts]), strict=True):
        buffer.copy_(part.clone().view(buffer.dtype).view(buffer.shape))


def _optimizer(
    parameters: list[nn.Parameter], schedule: Schedule, device: torch.device
) -> torch.optim.Optimizer:
    shared: dict[str, Any] = {
        "lr": schedule.lr,
        "weight_decay": schedule.weight_decay,
        "fused": device.type in ("cpu", "cuda"),
    }
    if schedule.optimizer == "sgd":
        nesterov = schedule.nesterov and schedule.momentum > 0
        return torch.optim.SGD(parameters, momentum=schedule.momentum, nesterov=nesterov, **shared)
    adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
    return adam(parameters, betas=(schedule.momentum, 0.999), **shared)
