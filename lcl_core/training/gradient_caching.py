"""A loss over the whole batch, in little memory and on any number of processes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from lcl_core.support.seeds import derive
from lcl_core.training.loop import Backward
from lcl_core.training.runtime import Runtime


def contrast(
    model: nn.Module,
    loss: Callable[..., Tensor],
    views: Sequence[Tensor],
    chunk_size: int,
    runtime: Runtime,
    backward: Backward,
    loss_parameters: Sequence[nn.Parameter] = (),
) -> Tensor:
    """Backpropagates the loss of all processes' `views`, each (n, 3, side, side), and returns it.

    With several chunks, each is embedded twice: without a graph to find the loss's gradient for
    every embedding, then with one, to carry that gradient to the weights.
    """
    step_seed, count = torch.initial_seed(), len(views[0])
    starts = range(0, count, chunk_size)

    def embed(start: int) -> Tensor:
        # Seeded by the chunk's place in the whole batch, so both passes drop the same units.
        torch.manual_seed(derive(step_seed, runtime.rank * count + start))
        images = torch.stack([each[start : start + chunk_size] for each in views], dim=1)
        return runtime.run(model, images.flatten(0, 1)).unflatten(0, (-1, len(views)))

    cached = len(starts) > 1
    if cached:
        statistics = [buffer.clone() for buffer in model.buffers()]
        with torch.no_grad():
            local = torch.cat([embed(start) for start in starts])
        for buffer, before in zip(model.buffers(), statistics, strict=True):
            buffer.copy_(before)
    else:
        local = embed(0)

    everyone = runtime.gather(local.detach()).requires_grad_()
    value = loss(*everyone.unbind(1))
    gradient, *own = torch.autograd.grad(
        value, [everyone, *loss_parameters], materialize_grads=True
    )
    if own:
        # Every process has the whole of these gradients, so the loop's average keeps them.
        parts = [(each * slope).sum() for each, slope in zip(loss_parameters, own, strict=True)]
        backward(torch.stack(parts).sum())
    # The processes' parts must add up, and the loop averages them.
    mine = gradient[runtime.share(len(everyone))] * runtime.world
    for start in starts:
        embedded = embed(start) if cached else local
        backward((embedded * mine[start : start + chunk_size]).sum())
    return value.detach()
