"""Making augmented views on one core, against JPEG decoding and torchvision's transforms."""

from pathlib import Path

from benchmarks.harness import call, compare, lcl, timed

PAIRS, BATCH = 1024, 64


def prepared_inputs(setting):
    """The same 128 photographs at 512 px: in LCL's store, and as the JPEG files that peers read."""
    import numpy as np
    from PIL import Image

    store, jpegs = setting.scratch / "store", setting.scratch / "jpegs"
    if not store.exists():
        lcl("prepare", setting.originals("EyePACS", 128), "--out", store)
        jpegs.mkdir()
        for number, pixels in enumerate(np.load(store / "pixels.npy", mmap_mode="r")):
            Image.fromarray(pixels).save(jpegs / f"{number}.jpg", quality=95)
    return store, jpegs


def pool_of(folder):
    """Each prepared photograph, with one lesion near its middle."""
    import numpy as np

    from lcl_core.data.items import usable
    from lcl_core.interfaces.datasets import Source
    from lcl_core.interfaces.samplers import Pool
    from lcl_core.sources.prepared import open_dataset

    name, dataset, store = open_dataset(Source(Path(folder)), None)
    items, _ = usable(dataset.photos, list(store.outcomes()), name, store)
    boxes = np.tile(np.float32([250, 250, 260, 260]), (len(items), 1))
    return items, Pool(512, boxes, boxes, np.arange(len(items)))


def with_torchvision(folder):
    import torch
    from PIL import Image
    from torchvision import transforms

    torch.set_num_threads(1)
    paths = sorted(Path(folder).iterdir())
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(128, scale=(0.64, 1), ratio=(1, 1)),
            transforms.RandomRotation(180, transforms.InterpolationMode.BILINEAR),
            transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
            transforms.RandomGrayscale(0.2),
            transforms.ToTensor(),
        ]
    )

    def work():
        for start in range(0, PAIRS, BATCH):
            patches = (
                Image.open(paths[n % len(paths)]).crop((180, 180, 334, 334))
                for n in range(start, start + BATCH)
            )
            torch.stack([augment(patch) for patch in patches for _ in range(2)])

    return timed(work)


def with_lcl(folder):
    import numpy as np
    import torch

    from lcl_core.config.loading import load_config
    from lcl_core.training.runtime import Runtime
    from lcl_core.training.views import ViewMaker, item_reader

    torch.set_num_threads(1)
    (items, pool), config, rng = (
        pool_of(folder),
        load_config("paper").pretrain,
        np.random.default_rng(0),
    )
    maker = ViewMaker(
        [each.create() for each in config.augmentations], 128, Runtime.on("cpu", "fp32")
    )
    sampler = config.sampler.create()

    def work():
        for start in range(0, PAIRS, BATCH):
            windows = sampler.windows(pool, np.arange(start, start + BATCH) % len(items), rng)
            maker.render(maker.plan(windows, item_reader(items), 512, rng))

    return timed(work)


def benchmark(setting):
    store, jpegs = prepared_inputs(setting)
    compare(f"{2 * PAIRS} views, one core", call(with_lcl, store), call(with_torchvision, jpegs), 5)
