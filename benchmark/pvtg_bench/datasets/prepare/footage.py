"""From video files to shots with key frames: resumably, and past broken files.

Three stages overlap, each a bounded way ahead of the next. Every core decodes a video into
candidate frames; the models score them in loads that span videos; threads keep the winners.
"""

import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from pvtg_bench.cache import Cache
from pvtg_bench.datasets.packs import Pack
from pvtg_bench.datasets.prepare.readiness import (
    KEYFRAME_BYTES,
    SECONDS_A_SHOT,
    announce_device,
    check_room,
)
from pvtg_bench.datasets.prepare.source import Annotations, Request
from pvtg_bench.errors import quoted
from pvtg_bench.files import digest, file_digest
from pvtg_bench.models.devices import device_description, fitting_on_the_gpu, torch_device
from pvtg_bench.parallel import as_finished, cores, parallel_map
from pvtg_bench.progress import log, progress
from pvtg_bench.protocols.protocol import get_protocol
from pvtg_bench.video import BrokenVideo, keyframe_choice, probe
from pvtg_bench.video.candidates import Candidate, write_candidates
from pvtg_bench.video.keyframe_choice import Finalist
from pvtg_bench.video.keyframes import keyframes_at
from pvtg_bench.video.shots import detect_shots, detector, sample_shots

LOAD_ON_A_CPU, LOAD_ON_A_GPU = 16, 1024
"""Candidates. Both are whole numbers of the networks' batches."""
_NAMED_IN_LOG = 10
Bounds = list[tuple[float, float]]


@dataclass(frozen=True)
class Job:
    """One video on its way through the stages."""

    video: str
    path: Path
    work: Path
    out: Path
    protocol: str
    method: str
    shortlists: bool
    papers_detector: bool
    is_one_of_few: bool
    bounds: Bounds = field(default_factory=list)
    """Its shots, if they are given or found."""
    times: list[float] | None = None
    """Those of its key frames, if they are given or chosen."""
    has_keyframes: bool = False
    duration: float = 0.0
    key: str = ""
    candidates: list[list[Candidate]] = field(default_factory=list)
    finalists: list[list[Finalist]] = field(default_factory=list)
    keyframes: list[str] | None = None
    fault: str | None = None

    @property
    def needs_models(self) -> bool:
        return not self.has_keyframes and self.times is None

    @property
    def scratch(self) -> Path:
        return self.work / "candidates" / digest(self.video)[:24]

    @property
    def pack_key(self) -> str:
        return digest(keyframe_choice.VERSION, self.key, self.times)[:24]

    @property
    def pack_file(self) -> Path:
        return self.work / "keyframes" / f"{self.pack_key}.zip"


def cut_footage(
    videos: pl.DataFrame, given: pl.DataFrame, annotations: Annotations, request: Request
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give each video that has a `path` its shots, key frames and duration, or drop it."""
    filmed = videos.filter(pl.col("path").is_not_null()).sort("video_id")
    by_video = given.join(filmed, on="video_id", how="semi").sort("video_id", "shot")
    rows_of = by_video.partition_by("video_id", as_dict=True)
    jobs = list(_jobs(filmed, rows_of, annotations, request))
    check_room([(request.work, _bytes_to_come(jobs, filmed["duration"], request))])
    done = {job.video: job for job in progress(_run(jobs, request), "Cutting videos", len(jobs))}
    shots = [given.join(filmed, on="video_id", how="anti")]
    durations, skipped = {}, {}
    for asked, stated in zip(jobs, filmed["duration"], strict=True):
        job = done[asked.video]
        if job.fault:
            skipped[job.video] = job.fault
            kind = "broken" if job.path.is_file() else "missing"
            annotations.dropped[f"videos that are {kind}"] += 1
            if len(skipped) <= _NAMED_IN_LOG:
                log.warning("Skipping the video %s: %s %s.", quoted(job.video), job.path, job.fault)
            continue
        # Detected shots end where the file does, whatever the source says.
        durations[job.video] = (stated or job.duration) if asked.bounds else job.bounds[-1][1]
        shots.append(_rows(job, rows_of.get((job.video,))))
    annotations.notes |= _how_made([job for job in jobs if job.video in durations])
    if skipped:
        annotations.notes["skipped_videos"] = annotations.notes.get("skipped_videos", {}) | skipped
        log.warning("Skipped %d of %d videos. The card lists them.", len(skipped), filmed.height)
    duration = pl.col("video_id").replace_strict(
        durations, default=pl.col("duration"), return_dtype=pl.Float64
    )
    kept = videos.filter(~pl.col("video_id").is_in(list(skipped))).with_columns(duration=duration)
    return kept, pl.concat(shots, how="diagonal_relaxed")


def _bytes_to_come(jobs: list[Job], durations: pl.Series, request: Request) -> float:
    shots = sum(
        len(job.bounds) or (seconds or 0) / SECONDS_A_SHOT
        for job, seconds in zip(jobs, durations, strict=True)
        if not job.has_keyframes
    )
    packs = [*request.work.glob("keyframes/*.zip"), *request.out.glob("images/*/*.zip")]
    return max(0, shots * KEYFRAME_BYTES - sum(file.stat().st_size for file in packs))


def _run(jobs: list[Job], request: Request) -> Iterator[Job]:
    decoded = as_finished(decode, jobs, request.compute.cluster)
    for job in decoded:
        if not job.candidates:
            yield job
            continue
        # Only now is torch needed, and the other videos decode while the models load.
        scored = _scored(chain([job], decoded), request, job.is_one_of_few)
        yield from parallel_map(_keep_winners, scored)


def decode(job: Job) -> Job:
    """Finish a video whose key frames' times are known, and otherwise find its candidates."""
    threads = 0 if job.is_one_of_few else 1
    try:
        job = replace(job, duration=probe(job.path).duration)
        if job.has_keyframes:
            return job
        job = replace(job, key=digest(file_digest(job.path), job.bounds, job.papers_detector))
        if job.times is None and (known := Cache("shots", job.method).get(job.key)):
            bounds, times = msgspec.json.decode(known, type=tuple[Bounds, list[float]])
            job = replace(job, bounds=bounds, times=times)
        if job.times is None:
            return _with_candidates(job, threads)
        pack = _earlier_pack(job) or _write_pack(
            job, keyframes_at(job.path, job.times, threads=threads)
        )
        return replace(job, keyframes=pack.frames_at(job.times))
    except BrokenVideo as error:
        shutil.rmtree(job.scratch, ignore_errors=True)
        return replace(job, fault=error.reason)


def _with_candidates(job: Job, threads: int) -> Job:
    if job.bounds:
        shots = sample_shots(job.path, job.bounds, threads=threads)
    else:
        shots = detect_shots(job.path, papers_detector=job.papers_detector, threads=threads)
    job.scratch.mkdir(parents=True, exist_ok=True)
    bounds, candidates = [], []
    for shot in progress(shots, f"Shots of {job.path.name}") if job.is_one_of_few else shots:
        bounds.append((shot.start, shot.end))
        candidates.append(write_candidates(shot, job.scratch, shortlist=job.shortlists))
    return replace(job, bounds=bounds, candidates=candidates)


def _scored(jobs: Iterator[Job], request: Request, shows_progress: bool) -> Iterator[Job]:
    compute, on_a_cpu = request.compute, False
    if not compute.cluster:
        announce_device(device_description(device := torch_device(compute.device)))
        on_a_cpu = device.type == "cpu"
        score(request.protocol, compute.device, [])  # Loads the encoder.
    loads, sent = tee(_loads(jobs, LOAD_ON_A_CPU if on_a_cpu else LOAD_ON_A_GPU))
    # A GPU gets two loads at once, so that it runs one while the other's pictures are read.
    results = parallel_map(
        partial(score, request.protocol, compute.device),
        (shots for shots, _ in sent),
        threads=0 if on_a_cpu else 2,
        cluster=compute.cluster,
        overlap=True,
    )
    if shows_progress:
        results = progress(results, "Choosing key frames")
    ready: deque[list[Finalist]] = deque()
    for (_, ending), finalists in zip(loads, results, strict=True):
        ready += finalists
        for job in ending:
            yield replace(job, candidates=[], finalists=[ready.popleft() for _ in job.candidates])


def _loads(jobs: Iterator[Job], size: int) -> Iterator[tuple[list[list[Candidate]], list[Job]]]:
    """Whole shots with up to `size` candidates, and the videos that need no later load."""
    shots: list[list[Candidate]] = []
    ending: list[Job] = []
    room = size
    for job in jobs:
        for shot in job.candidates:
            if len(shot) > room:
                yield shots, ending
                shots, ending, room = [], [], size
            shots.append(shot)
            room -= len(shot)
        ending.append(job)
        if not shots:
            yield shots, ending
            shots, ending = [], []
    if ending:
        yield shots, ending


def score(protocol: str, device: str | None, shots: list[list[Candidate]]) -> list[list[Finalist]]:
    with fitting_on_the_gpu("the models that choose key frames"):
        return keyframe_choice.score(shots, get_protocol(protocol), device)


def _keep_winners(job: Job) -> Job:
    if not job.finalists:
        return job
    winners = keyframe_choice.choose(job.finalists)
    times = [winner.candidate.time for winner in winners]
    job, distinct = replace(job, times=times), dict(zip(times, winners, strict=True))
    pack = _write_pack(job, ((t, each.candidate.file.read_bytes()) for t, each in distinct.items()))
    encoder = get_protocol(job.protocol).encoder.image_tower
    pack.remember(encoder, [winner.row for winner in distinct.values()])
    Cache("shots", job.method).put(job.key, msgspec.json.encode([job.bounds, times]))
    shutil.rmtree(job.scratch)
    return replace(job, finalists=[], keyframes=pack.frames_at(times))


def _write_pack(job: Job, jpegs: Iterator[tuple[float, bytes]]) -> Pack:
    pack = Pack.write(job.pack_file, jpegs)
    Cache("pack-names").put(job.pack_key, pack.name.encode())
    return pack


def _earlier_pack(job: Job) -> Pack | None:
    """From a preparation that was killed, or from the dataset that this one will replace."""
    name = Cache("pack-names").get(job.pack_key)
    files = [job.pack_file, *([job.out / name.decode()] if name else [])]
    return next((Pack.open(file) for file in files if file.exists()), None)


def _jobs(
    filmed: pl.DataFrame, given: dict[Any, pl.DataFrame], annotations: Annotations, request: Request
) -> Iterator[Job]:
    protocol = get_protocol(request.protocol)
    method = keyframe_choice.method_id(protocol)
    for video, path in filmed.select("video_id", "path").iter_rows():
        job = Job(
            video,
            Path(path),
            request.work,
            request.out,
            request.protocol,
            method,
            keyframe_choice.shortlists(protocol),
            annotations.papers_detector,
            is_one_of_few=filmed.height < cores() and not request.compute.cluster,
        )
        if (rows := given.get((video,))) is not None:
            job = replace(
                job,
                bounds=rows.select("start", "end").rows(),
                times=None if rows["keyframe_time"].has_nulls() else list(rows["keyframe_time"]),
                has_keyframes=not rows["keyframe"].has_nulls(),
            )
        yield job


def _rows(job: Job, given: pl.DataFrame | None) -> pl.DataFrame:
    if given is None:
        given = pl.DataFrame(job.bounds, ["start", "end"], orient="row").with_row_index("shot")
    if job.keyframes:
        times = pl.Series(job.times, dtype=pl.Float64)
        given = given.with_columns(keyframe_time=times, keyframe=pl.Series(job.keyframes))
    return given.with_columns(video_id=pl.lit(job.video))


def _how_made(asked: list[Job]) -> dict[str, str]:
    notes = {}
    if job := next((job for job in asked if job.needs_models), None):
        notes["key_frame_choice"] = f"version {keyframe_choice.VERSION}, protocol {job.protocol}"
        if not all(job.bounds for job in asked):
            notes["shot_detection"] = detector(job.papers_detector).description
    return notes
