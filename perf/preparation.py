"""`data prepare` on videos.

`stand-in [paper]` runs it with networks that only wait, as one GPU would, and says how well they
are fed. `against OLD` times the real `open` protocol beside another installation's `pvtg-bench`
command. `key-frames` compares the shortlist with the paper's steps on the same shots.
`gpu PROTOCOL COPIES [CLUSTER]` feeds a real GPU, with random weights, from copies of five films.
"""

import dataclasses
import os
import shutil
import sys
import tempfile
import threading
import time
from itertools import product
from pathlib import Path

import av
import numpy as np
import polars as pl

import pvtg_bench
from perf.random_weights import use_random_weights
from perf.timing import (
    PVTG_BENCH,
    gpu_use,
    median_of_turns,
    print_table,
    real_data,
    timed,
    timed_process,
)
from pvtg_bench.datasets.prepare import footage
from pvtg_bench.models import Encoder, Network, Tower, Weights, network
from pvtg_bench.protocols import open as open_protocol
from pvtg_bench.video import keyframe_choice
from pvtg_bench.video.candidates import write_candidates
from pvtg_bench.video.shots import detect_shots

BATCH = 64
LATENCY = 0.6  # Seconds a batch: long enough for two slow cores to keep up.
FILMS = ("big_*", "caminandes_*", "sintel_*", "tears_*")


def films():
    return sorted(path for name in FILMS for path in (real_data() / "clips").glob(name))


def source_of(folder, paths):
    folder.mkdir()
    videos = pl.DataFrame({"video_id": [p.stem for p in paths], "path": list(map(str, paths))})
    videos.write_csv(folder / "videos.csv")
    liked = videos.select("video_id", user_id="video_id", start=0, end=1, split=pl.lit("test"))
    liked.write_csv(folder / "highlights.csv")
    return folder


def tiny_video(path, seed, shots):
    """Shots of one second, each a pan over noise: cheap, so that two cores keep up."""
    random = np.random.default_rng(seed)
    with av.open(path, "w") as out:
        stream = out.add_stream("mpeg4", 4, width=64, height=16)
        for _ in range(shots):
            wide = random.integers(0, 256, (4, 20, 3), np.uint8).repeat(4, 0).repeat(4, 1)
            for shift in range(4):
                frame = av.VideoFrame.from_ndarray(wide[:, shift : shift + 64].copy())
                out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path


def stand_in(folder, as_paper):
    import torch

    gpu, passes = threading.Lock(), []

    def waiting(name):
        def forward(pixels):
            with gpu:
                start = time.perf_counter()
                time.sleep(LATENCY)
                passes.append((start, time.perf_counter(), len(pixels)))
            return torch.randn(len(pixels), 768)

        tower = Tower(lambda image: np.asarray(image.resize((224, 224))), forward)
        return Network(name, Weights(name, sha256="0"), lambda *_: tower)

    words = Tower(lambda _: np.zeros(1), lambda rows: torch.randn(len(rows), 768))
    text = Network("text", Weights("text", sha256="0"), lambda *_: words)
    encoder = Encoder(waiting("encoder"), text)
    models = {"encoder": encoder, "quality": encoder}
    if as_paper:
        quality = Encoder(waiting("quality"), text)
        models |= {"quality": quality, "aesthetics": waiting("aesthetics"), "appeal": None}
    open_protocol.PROTOCOL = dataclasses.replace(open_protocol.PROTOCOL, **models)
    # A device that is not the CPU gets a GPU's batches.
    keyframe_choice.torch_device = network.torch_device = footage.torch_device = lambda _: (
        torch.device("meta")
    )
    paths = [tiny_video(folder / f"{n}.mp4", n, 58) for n in range(24 if as_paper else 48)]
    source, serial = source_of(folder / "source", paths), time.thread_time()
    shots = pvtg_bench.prepare("custom", source=source, features=False).shots.height
    serial = time.thread_time() - serial
    starts, ends, sizes = np.array(passes).T
    busy = (ends - starts).sum() / (ends.max() - starts.min())
    print_table(
        ["shots", "s a batch", "main thread, ms a shot", "batches full", "GPU busy"],
        [[shots, LATENCY, 1000 * serial / shots, f"{sizes.mean() / BATCH:.0%}", f"{busy:.0%}"]],
    )


def on_a_gpu(folder, protocol, copies, cluster=None):
    use_random_weights(Path(os.environ.get("PVTG_BENCH_MODELS", folder / "models")), protocol)
    paths = []
    for number, film in product(range(int(copies)), films()):
        paths.append(folder / f"{number}-{film.name}")
        # Players pass over trailing zeros, and they make each copy a file that was never seen.
        paths[-1].write_bytes(film.read_bytes() + bytes(number))
    source = source_of(folder / "source", paths)
    with gpu_use() as use:
        seconds, dataset = timed(
            lambda: pvtg_bench.prepare("custom", source=source, protocol=protocol, cluster=cluster)
        )
    hours, shots = dataset.videos["duration"].sum() / 3600, dataset.shots.height
    print_table(
        ["protocol", "hours of video", "shots", "seconds", "GPU busy"],
        [[protocol, hours, shots, seconds, f"{np.mean(use):.0f}%"]],
    )


def against(folder, old):
    source = source_of(folder / "source", films())

    def prepare(command):
        home, out = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(2))
        # Both have the weights already, and know their hashes.
        os.environ["PVTG_BENCH_HOME"] = str(home)
        open_protocol.PROTOCOL.encoder.image_tower.weights.folder()
        words = [*command, "data", "prepare", "custom", "--source", source, "--out", out]
        seconds, megabytes, _ = timed_process(words)
        files = sum(path.is_file() for each in (home, out) for path in each.rglob("*"))
        return seconds, megabytes, pl.read_parquet(out / "shots.parquet").height, files

    other, ours = median_of_turns(lambda: [prepare([old]), prepare(PVTG_BENCH)], 3)
    header = ["version", "seconds", "peak MB", "shots", "files, with the cache"]
    print_table(header, [["the other", *other], ["this", *ours]])
    print(f"{other[0] / ours[0]:.2f} times as fast")


def key_frames(folder):
    protocol = open_protocol.PROTOCOL
    ways = {"the paper's steps": dataclasses.replace(protocol, appeal=None), "shortlist": protocol}
    measures, passes = {name: [] for name in ways}, dict.fromkeys(ways, 0)
    for path in films():
        shots = list(detect_shots(path))
        for name, way in ways.items():
            shortlist = keyframe_choice.shortlists(way)
            candidates = [write_candidates(shot, folder, shortlist=shortlist) for shot in shots]
            passes[name] += sum(map(len, candidates))
            winners = keyframe_choice.choose(keyframe_choice.score(candidates, way, None))
            for shot, winner in zip(shots, winners, strict=True):
                row = winner.row[None] / np.linalg.norm(winner.row)
                sharp = {sample.frame.time: sample.sharpness for sample in shot.samples}
                sharpness = sharp[winner.candidate.time] / (max(sharp.values()) or 1)
                scores = protocol.appeal(row)[0], protocol.quality.quality(row)[0], sharpness
                measures[name].append(scores)
    theirs, ours = map(np.array, measures.values())
    error = 2 * (ours - theirs).std(axis=0, ddof=1) / len(ours) ** 0.5
    rows = [[n, passes[n], *(f"{v:.3f}" for v in np.mean(measures[n], axis=0))] for n in ways]
    rows.append(["2 standard errors of the difference", "", *(f"{v:.3f}" for v in error)])
    print_table([f"{len(ours)} shots", "passes", "appeal", "siglip_iqa", "sharpness"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["stand-in", *paper]:
                os.environ["PVTG_BENCH_HOME"] = f"{scratch}/home"
                stand_in(Path(scratch), bool(paper))
            case ["gpu", *words]:
                os.environ["PVTG_BENCH_HOME"] = f"{scratch}/home"
                on_a_gpu(Path(scratch), *words)
            case ["against", old]:
                against(Path(scratch), shutil.which(old))
            case ["key-frames"]:
                key_frames(Path(scratch))
            case _:
                sys.exit(__doc__)
