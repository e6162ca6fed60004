"""Generation metrics beside a careful script, and as a share of this CPU's matrix rate.

python -m perf.thumbnails [open|paper] [VIDEOS] [DEVICE]

Real key frames and labels, 20 users a video, every thumbnail distinct, an empty cache. Both sides
are whole processes on the same files. `paper` uses random weights, so its
values check only that the two sides agree.
"""

import json
import math
import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from PIL import ImageEnhance

import pvtg_bench
from perf.random_weights import use_random_weights
from perf.timing import print_table, real_data, timed, timed_process
from pvtg_bench.cli.memory import tune_memory
from pvtg_bench.images import load_image

TOLERANCE = 0.003
NEW = ("hit_rate", "faithfulness", "appeal")


class Tinted:
    def generate(self, queries):
        for number, query in enumerate(queries):
            shot = number % len(query.video)
            frame = load_image(query.video.keyframes[shot])
            yield pvtg_bench.Thumbnail(shot, ImageEnhance.Color(frame).enhance(1.1 + number / 100))


def some_videos(folder: Path, count: int) -> pvtg_bench.Dataset:
    """The videos nearest the median number of highlights, so that the peer's work is typical."""
    source = real_data() / "tvsum-keyframes"
    tables = {
        name: pl.read_csv(source / f"{name}.csv") for name in ("videos", "shots", "highlights")
    }
    sizes = tables["highlights"].group_by("video_id").len()
    chosen = sizes.sort((pl.col("len") - pl.median("len")).abs(), "video_id").head(count)
    tables["shots"] = tables["shots"].with_columns(keyframe=f"{source}/" + pl.col("keyframe"))
    for name, table in tables.items():
        rows = table.join(chosen, on="video_id", how="semi").drop("cover", strict=False)
        rows.write_csv(folder / f"{name}.csv")
    return pvtg_bench.prepare("custom", source=folder, out=folder / "dataset", features=False)


def matrix_rate() -> float:
    """The best float32 rate of a large product, by either of torch's CPU libraries."""
    import torch

    from pvtg_bench.models import exact_inference

    rows, weights, out = torch.rand(4096, 2048), torch.rand(2048, 2048), torch.empty(4096, 2048)
    plain = timed(lambda: torch.mm(rows, weights.T, out=out), 8)[0]
    with exact_inference():
        onednn = timed(lambda: torch.nn.functional.linear(rows, weights), 8)[0]
    return 2 * 4096 * 2048**2 / min(plain, onednn)


def operations(submission: Path, data: Path, protocol: str) -> int:
    """The multiplications and additions in the products and convolutions of one evaluation."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

    def linear(rows, weight, *_, **__):
        return 2 * math.prod(rows) * weight[0]

    def attention(query, key, value, *_, **__):
        return sdpa_flop_count(query, key, value)

    unlisted = {
        torch.ops.mkldnn._linear_pointwise: linear,
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: attention,
    }
    with FlopCounterMode(display=False, custom_mapping=unlisted) as counter:
        pvtg_bench.evaluate(submission, data, protocol=protocol, save=False)
    return counter.get_total_flops()


def one_side(side: str, protocol: str, folder: Path, device: str) -> None:
    if protocol == "paper":
        use_random_weights(folder / "models", protocol)
    submission, data = folder / "submission", folder / "dataset"
    tune_memory()  # As the command line does. The peer gains from it too.
    if side == "operations":
        print(operations(submission, data, protocol))
    elif side == "earlier":
        keys = [m.key for m in pvtg_bench.metrics_of("generation", protocol) if m.key not in NEW]
        pvtg_bench.evaluate(submission, data, protocol=protocol, metrics=keys, save=False)
    elif side == "ours":
        result = pvtg_bench.evaluate(submission, data, protocol=protocol, device=device)
        print(json.dumps({key: estimate.value for key, estimate in result.metrics.items()}))
    else:
        from perf.thumbnails_peer import evaluate

        print(json.dumps(evaluate(submission, data, protocol, device)))


def main(protocol: str = "open", videos: str = "1", device: str = "cpu") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["PVTG_BENCH_HOME"] = str(folder / "home")
        if protocol == "paper":
            use_random_weights(folder / "models", protocol)
        dataset = some_videos(folder, int(videos))
        _ = dataset.catalog(protocol).features  # `data prepare` stores them.
        submission = pvtg_bench.run(Tinted(), dataset, folder / "submission")
        for weights in pvtg_bench.get_protocol(protocol).weights:
            weights.path()

        def use_home(name: str) -> None:
            """Empty, except that neither side is timed fetching the weights or checking them."""
            os.environ["PVTG_BENCH_HOME"] = str(folder / name)
            for known in folder.glob("home/cache/*"):
                if known.name.startswith(("fetched", "file-hashes")):
                    shutil.copytree(known, folder / name / "cache" / known.name, dirs_exist_ok=True)

        use_home("empty")

        def time(side: str) -> tuple[float, float, str]:
            return timed_process(
                [sys.executable, "-m", "perf.thumbnails", side, protocol, folder, device]
            )

        rates = [matrix_rate()]
        runs = {"empty cache": time("ours"), "again": time("ours")}
        if device == "cpu":
            rates.append(matrix_rate())
            use_home("counted")
            work, cold = float(time("operations")[2].splitlines()[-1]), runs["empty cache"][0]
            rates.append(matrix_rate())
            # A shared machine's rate wanders, and a low one would flatter us.
            share = f"{work / cold / max(rates):.0%} of {max(rates) / 1e9:.0f} GFLOP/s"
            least = f"The least rate was {min(rates) / 1e9:.0f}."
            print(f"{work / 1e12:.2f} TFLOP in {cold:.0f} s: {share}. {least}", flush=True)
        peer = time("peer")
        ours, theirs = (json.loads(run[2].splitlines()[-1]) for run in (runs["empty cache"], peer))
        gap = max(abs(ours[key] - value) for key, value in theirs.items())
        assert gap < TOLERANCE, (ours, theirs)
        use_home("empty-too")
        runs["empty cache, without " + ", ".join(NEW)] = time("earlier")
        use_home("empty")
        changed = min((submission / "thumbnails").iterdir())
        load_image(changed).rotate(3).save(changed)
        runs["one image changed"] = time("ours")
        print(f"{protocol}: {dataset.views.height} thumbnails, values within {gap:.5f}")
        rows = [[name, s, peer[0], peer[0] / s, f"{mb:.0f}"] for name, (s, mb, _) in runs.items()]
        print_table(["work", "ours (s)", "peer (s)", "ratio", "our MB"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] in (["ours"], ["peer"], ["earlier"], ["operations"]):
        one_side(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4])
    else:
        main(*sys.argv[1:])
