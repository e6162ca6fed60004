"""Synthetic sets in which a known rule picks the cover from three pictures.

Each test video comes in three copies that differ only in the cue, so a selector that ignores
the cue gets exactly one in three.
"""

from itertools import product

import av
import numpy as np
from PIL import Image

from tests.bench.video.filming import film
from tests.sources import blotches, prepare_custom

TOPICS = [
    [
        "pasta",
        "soup",
        "bread",
        "pizza",
        "salad",
        "curry",
        "noodles",
        "pancakes",
        "dumplings",
        "risotto",
    ],
    [
        "football",
        "tennis",
        "hockey",
        "basketball",
        "rugby",
        "baseball",
        "volleyball",
        "cricket",
        "golf",
        "soccer",
    ],
    [
        "piano",
        "guitar",
        "violin",
        "trumpet",
        "drums",
        "flute",
        "cello",
        "saxophone",
        "clarinet",
        "harp",
    ],
]
PICTURES = [blotches(seed, (160, 96)) for seed in range(3)]
ORDERS = [order for order in product(range(3), repeat=4) if len(set(order)) == 3]
TRAINED, TESTED = 8, 2
"""Videos for each of the three cues."""


def planted(folder, cue):
    """The dataset, and the shot that the rule picks in each test video."""
    (source := folder / "source").mkdir(parents=True)
    for number, picture in enumerate(PICTURES):
        picture.save(source / f"{number}.png")
    videos, shots, answers = [], [], {}
    for number, kind in product(range(TRAINED + TESTED), range(3)):
        name, order = f"v{number}-{kind}", ORDERS[number * 3]
        videos.append({"video_id": name, "cover": f"{kind}.png"})
        if cue == "title":
            videos[-1]["title"] = f"Ten minutes of {TOPICS[kind][number]}"
        else:
            videos[-1]["path"] = filmed(source / f"{name}.mkv", order, sound(kind, number)).name
        shots += [
            {
                "video_id": name,
                "shot": i,
                "start": i / 4,
                "end": (i + 1) / 4,
                "keyframe": f"{p}.png",
            }
            for i, p in enumerate(order)
        ]
        if number >= TRAINED:
            answers[name] = [i for i, picture in enumerate(order) if picture == kind]
    queries = [{"user_id": "viewer", "video_id": name} for name in answers]
    return prepare_custom(folder, videos=videos, shots=shots, queries=queries), answers


def sound(kind, number):
    """One second of a hum, a hiss or a rattle. No two are the same."""
    random, time = np.random.default_rng([kind, number]), np.arange(16_000) / 16_000
    hum, hiss = np.sin(2 * np.pi * random.uniform(150, 300) * time), random.uniform(-1, 1, 16_000)
    rattle = hiss * (time * random.uniform(4, 8) % 1 < 0.1)
    return (9000 * (hum, hiss, rattle)[kind]).astype(np.int16)


def filmed(path, order, samples):
    """Nine frames of each picture, stored without loss."""

    def add_sound(out, _):
        stream = out.add_stream("pcm_s16le", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        out.mux([*stream.encode(frame), *stream.encode()])

    frames = [np.asarray(PICTURES[picture]) for picture in order for _ in range(9)]
    return film(path, frames, rate=36, setup=add_sound, options={"qp": "0"})


def rated_by_brightness(folder, count):
    """A file like AVA.txt, and its images."""
    (folder / "images").mkdir(parents=True)
    lines = []
    for number in range(count):
        votes = np.eye(10, dtype=int)[number % 10] * 50
        dimmed = np.asarray(blotches(number), float) * (number % 10 + 1) / 10
        Image.fromarray(dimmed.astype(np.uint8)).save(folder / "images" / f"{number}.jpg")
        lines.append(f"{number + 1} {number} {' '.join(map(str, votes))} 0 0 1\n")
    (folder / "AVA.txt").write_text("".join(lines))
    return folder / "AVA.txt"
