"""Check a device against the CPU, query by query, and time evaluation and stage 1's training.

python -m perf.gpu [DEVICE] [VIDEOS]

Each row starts from an empty cache, with the models loaded. All weights are random.
The ratio to a loop of library calls comes from `python -m perf.thumbnails paper 14 cuda`.
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import pvtg_bench
from perf.random_weights import use_random_weights
from perf.thumbnails import TOLERANCE, Tinted, some_videos
from perf.timing import print_table, timed
from perf.training import fill_store, shaped_dataset
from pvtg_bench.images import Picture
from pvtg_bench.models import torch_device
from pvtg_bench.models.devices import device_name
from pvtg_reference.retrieval.pvtg import PvtgRetriever


def compared(name, work, warm_up, device, scratch):
    """A table row: `work(device)` on both sides, and the largest gap between their values."""
    runs = []
    for where in ("cpu", device):
        for step in (warm_up, work):
            os.environ["PVTG_BENCH_HOME"] = tempfile.mkdtemp(dir=scratch)
            seconds, values = timed(partial(step, where))
        runs.append((seconds, values))
    gap = float(np.nanmax(abs(runs[0][1] - runs[1][1])))
    return [name, runs[0][0], runs[1][0], f"{gap:.1e}", "yes" if gap < TOLERANCE else "NO"]


def protocol_row(name, submission, dataset, device, scratch):
    def evaluate(where):
        shutil.rmtree(dataset.folder / "features", ignore_errors=True)
        options = {"protocol": name, "device": where, "save": False}
        result = pvtg_bench.evaluate(submission, dataset.folder, **options)
        return result.per_query.select(*result.metrics).to_numpy()

    def load(where):
        protocol = pvtg_bench.get_protocol(name)
        picture = Picture.of(Image.new("RGB", (640, 360)))
        protocol.quality.quality(protocol.quality.images([picture], where), where)
        protocol.perceptual.distances([(picture, Picture.of(Image.new("RGB", (9, 9))))], where)
        for network in (protocol.encoder.image_tower, protocol.structure, protocol.aesthetics):
            if network:
                network([picture], where)

    return compared(f"{name}: key frames and every metric", evaluate, load, device, scratch)


def training_rows(device, scratch):
    random, splits = np.random.default_rng(0), ["train"] * 400 + ["validation", "test"] * 50
    dataset = shaped_dataset(scratch / "shaped", random, 1.1, splits, [8] * len(splits))
    fill_store(dataset, random, 768)
    training, queries = dataset.training(), dataset.queries()

    def method(where):
        made = PvtgRetriever(epochs=2)
        made.context = pvtg_bench.Context(pvtg_bench.get_protocol("open"), device=where)
        return made

    seconds = []
    for where in ("cpu", device):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        seconds.append(timed(partial(method(where).fit, training, folder))[0])
    yield ["training: 2 epochs of 400 queries", *seconds, "", ""]

    def score(where):
        trained = method(where)
        trained.load(folder)
        return np.concatenate(list(trained.score(queries)))

    yield compared("scoring with that checkpoint", score, score, device, scratch)


def main(device="cuda", videos="1"):
    title = device_name(torch_device(device))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        dataset = some_videos(scratch, int(videos))
        use_random_weights(scratch / "models", "open", "paper")
        submission, count = pvtg_bench.run(Tinted(), dataset, scratch / "s"), dataset.views.height
        rows = [protocol_row(n, submission, dataset, device, scratch) for n in ("open", "paper")]
        rows += training_rows(device, scratch)
    print(f"{count} thumbnails")
    print_table(["work", "CPU (s)", f"{title} (s)", "largest gap", "agrees"], rows)
    if any(row[-1] == "NO" for row in rows):
        sys.exit(f"{title} differs from the CPU by more than {TOLERANCE}.")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except pvtg_bench.BenchError as error:
        sys.exit(str(error))
