"""3x3 convolutions with a quarter of the multiplications (Lavin and Gray 2016, F(4x4, 3x3)).

In fp32 on a CPU, torch's direct convolution already runs near the processor's peak, so only doing
less arithmetic makes it faster. Results differ from it by about 1e-5 of their size.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def _both_axes(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float64)
    return torch.kron(matrix, matrix).float()


# fmt: off
_INPUT = _both_axes([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
])
_KERNEL = _both_axes([
    [1 / 4, 0, 0], [-1 / 6, -1 / 6, -1 / 6], [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6], [1 / 24, -1 / 12, 1 / 6], [0, 0, 1],
])
_OUTPUT = _both_axes([
    [1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1],
])
# fmt: on

#: With fewer channels or tiles, the transforms cost more than they save.
_LEAST_CHANNELS, _LEAST_TILES, _LEAST_TILES_TO_TRAIN = 128, 16, 64
#: Tiles at a time, so that their transforms stay in the cache.
_BLOCK_TILES = 256


class _Conv(nn.Conv2d):
    _transformed: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        tiles = len(input) * (input.shape[2] // 4) * (input.shape[3] // 4)
        trains = self.weight.requires_grad
        if tiles < (_LEAST_TILES_TO_TRAIN if trains else _LEAST_TILES):
            return super().forward(input)
        if trains or input.requires_grad:
            result: Tensor = _Differentiable.apply(input, self.weight)
        else:
            if self._transformed is None:
                self._transformed = _transform(self.weight)
            result = _convolve(input, self._transformed)
        return result if self.bias is None else result + self.bias[:, None, None]


def use_winograd(network: nn.Module, enabled: bool = True) -> None:
    """Switches the convolutions that gain from it. Their weights and names stay as they are."""
    for module in network.modules():
        if type(module) in (nn.Conv2d, _Conv) and isinstance(module, nn.Conv2d):
            shape = (module.kernel_size, module.stride, module.padding, module.dilation)
            plain = shape == ((3, 3), (1, 1), (1, 1), (1, 1)) and module.padding_mode == "zeros"
            wide = module.groups == 1 and min(module.weight.shape[:2]) >= _LEAST_CHANNELS
            module.__class__ = _Conv if enabled and plain and wide else nn.Conv2d
            vars(module).pop("_transformed", None)


def _transform(weight: Tensor) -> Tensor:
    """From (out, in, 3, 3) to (36, in, out)."""
    flat = weight.permute(2, 3, 0, 1).reshape(9, -1)
    return (_KERNEL @ flat).view(36, *weight.shape[:2]).mT


def _tiles(images: Tensor, border: int) -> Tensor:
    """A view (side, side, n, rows, columns, channels) of the 4x4 tiles with their borders."""
    below, beside = (border + -side % 4 for side in images.shape[2:])
    padded = functional.pad(images.permute(0, 2, 3, 1), (0, 0, border, beside, border, below))
    side = 4 + 2 * border
    return padded.unfold(1, side, 4).unfold(2, side, 4).permute(4, 5, 0, 1, 2, 3)


def _blocks(tiles: Tensor) -> list[tuple[slice, ...]]:
    count, rows, columns = tiles.shape[2:5]
    images, band = max(1, _BLOCK_TILES // (rows * columns)), max(1, _BLOCK_TILES // columns)
    return [
        (slice(None), slice(None), slice(n, n + images), slice(row, row + band))
        for n in range(0, count, images)
        for row in range(0, rows, band)
    ]


def _mixed(matrix: Tensor, tiles: Tensor) -> Tensor:
    """(36, tiles, channels)."""
    return (matrix @ tiles.reshape(matrix.shape[1], -1)).view(36, -1, tiles.shape[-1])


def _convolve(images: Tensor, transformed: Tensor) -> Tensor:
    tiles = _tiles(images, border=1)
    count, rows, columns = tiles.shape[2:5]
    result = images.new_empty(count, rows * 4, columns * 4, transformed.shape[2])
    places = result.view(count, rows, 4, columns, 4, -1).permute(2, 4, 0, 1, 3, 5)
    for block in _blocks(tiles):
        products = torch.bmm(_mixed(_INPUT, tiles[block]), transformed)
        places[block] = (_OUTPUT @ products.view(36, -1)).view(places[block].shape)
    cropped = result[:, : images.shape[2], : images.shape[3]].permute(0, 3, 1, 2)
    return cropped.contiguous(memory_format=torch.channels_last)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(images, weight)
        # A view could not be changed in place by the activation that follows.
        return _convolve(images, _transform(weight)).detach()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        (images, weight), (gradient,) = context.saved_tensors, gradients
        inputs, outputs = _tiles(images, border=1), _tiles(gradient, border=0)
        by_images = _convolve(gradient, _transform(weight.flip(2, 3).transpose(0, 1)))
        if not context.needs_input_grad[1]:
            return by_images, None
        total = weight.new_zeros(36, *weight.shape[:2])
        for block in _blocks(inputs):
            total.baddbmm_(_mixed(_OUTPUT.T, outputs[block]).mT, _mixed(_INPUT, inputs[block]))
        by_weight = (_KERNEL.T @ total.view(36, -1)).view(3, 3, *weight.shape[:2])
        return by_images, by_weight.permute(2, 3, 0, 1)
