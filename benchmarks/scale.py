"""Time and memory as the number of photographs grows."""

from benchmarks.harness import call, lcl, report, timed


def write_varied(prepared, folder, count):
    """Real retinas, turned and re-lit so that each counts as a picture of its own."""
    from pathlib import Path

    import numpy as np
    from PIL import Image

    from lcl_core.support.parallel import ahead

    pixels, folder = np.load(Path(prepared, "pixels.npy")), Path(folder)
    folder.mkdir()

    def write(number):
        copy, photo = divmod(number, len(pixels))
        curve = (255 * (np.arange(256) / 255) ** (0.8 + copy % 5 / 10)).astype(int).tolist()
        image = Image.fromarray(pixels[photo]).rotate(copy * 137.5, Image.Resampling.BILINEAR)
        image.point(curve * 3).save(folder / f"{number}.jpg", quality=90)
        return f"{number},{photo % 5},{photo}\n"

    (folder / "labels.csv").write_text(
        "image,grade,patient\n" + "".join(ahead(write, range(count)))
    )


def search_duplicates(prepared, count):
    """Random fingerprints, each bit as often set as in real ones, with the real ones among them."""
    import json
    from pathlib import Path

    import numpy as np

    from lcl_core.imaging.fingerprint import matches, pack

    real = pack(
        [
            json.loads(line)["fingerprint"]
            for line in Path(prepared, "facts.jsonl").read_text().splitlines()
        ]
    )
    rng, odds = np.random.default_rng(0), np.unpackbits(real, axis=1).mean(axis=0)
    made = [np.packbits(rng.random((1000, len(odds))) < odds, axis=1) for _ in range(count // 1000)]
    packed = np.vstack([real, *made])[:count]
    return timed(lambda: sum(len(rows) for rows, _ in matches(packed)))


def benchmark(setting):
    prepared = setting.new()
    lcl("prepare", setting.originals("EyePACS", 400), "--out", prepared, "--size", 160)
    small = [
        "preprocessing.size=64",
        "pretrain.sampler=random-patch",
        "pretrain.sampler.patch_size=32",
    ]
    settings = [f"--set={each}" for each in (*small, "pretrain.steps=20")]
    for count in (500, 5000, 20_000):
        folder = setting.new()
        call(write_varied, prepared, folder, count)
        if count <= 5000:
            report(f"`lcl check`, {count:,} small", lcl("check", folder))
            report(
                f"`lcl prepare`, {count:,} small",
                lcl("prepare", folder, "--out", setting.new(), "--size", 128),
            )
        if count != 5000:
            run = lcl("run", "demo", "--data", folder, "--out", setting.new(), *settings)
            report(f"`lcl run`, {count:,} small, small networks", run)
    report("Duplicate search, 100,000", call(search_duplicates, prepared, 100_000))
