"""Stage 2 on a GPU, with `full_size`'s stand-ins for the large models.

python -m perf.large_models METHOD THUMBNAILS [FOLDER]

No two queries share a frame, so no call is shared. FOLDER keeps the stand-ins for the next run.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

import pvtg_bench
from perf import full_size
from perf.timing import gpu_use, print_table, real_data, timed
from pvtg_bench.images import Picture, load_image, with_long_side
from pvtg_reference.generation.algorithm import Inputs
from pvtg_reference.generation.calibration import METHODS


def watched(ask, loads, rows):
    def ask_and_note(calls):
        earlier = len(loads)
        torch.cuda.reset_peak_memory_stats()
        with gpu_use() as use:
            seconds, answers = timed(lambda: ask(calls))
        loading = sum(loads[earlier:])
        working = use[int(len(use) * loading / seconds) :]
        name = getattr(calls[0], "answer", type(getattr(calls[0], "task", None))).__name__
        peak = torch.cuda.max_memory_allocated() / 1e9
        each, busy = (seconds - loading) / len(calls), f"{np.mean(working):.0f}%"
        rows.append([name, len(calls), loading, each, busy, peak])
        return answers

    return ask_and_note


def main(name: str, count: str, folder: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        models = Path(folder or scratch) / "large"
        os.environ["PVTG_BENCH_MODELS"] = str(models)
        if not models.exists():
            full_size.save_all(models)
        os.environ["PVTG_BENCH_HOME"] = str(models / "home")
        loads, rows = full_size.stand_in(), []
        method = METHODS[name](level="high", caption=False)
        method.context = pvtg_bench.Context(pvtg_bench.get_protocol("paper"))
        method.check_ready([])
        hashing, _ = timed(lambda: (method.language.identity, method.editor.identity))
        os.environ["PVTG_BENCH_HOME"] = scratch
        for model in (method.language, method.editor):
            model.ask = watched(model.ask, loads, rows)
        files = sorted((real_data() / "tvsum-keyframes").glob("frames/*/*"))[: 3 * int(count)]
        frames = [Picture.of(with_long_side(load_image(file), 1280)) for file in files]
        batch = [Inputs(frames[n :: int(count)], "A title", "", "high") for n in range(int(count))]
        seconds, made = timed(lambda: method.make(batch))
    print_table(["step", "calls", "loading (s)", "s a call", "GPU busy", "peak GB"], rows)
    if failures := [one.reason for one in made if isinstance(one, pvtg_bench.Failure)]:
        sys.exit(failures[0])
    print(
        f"{name}: {seconds / len(batch):.1f} s a thumbnail. Hashing the files took {hashing:.0f} s."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
