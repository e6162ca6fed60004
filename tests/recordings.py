"""Synthetic EEG with planted bursts, and stand-ins for EEG-SVRec's files."""

import json
import struct

import numpy as np


def noise(random, channels, samples):
    return 10 * random.standard_normal((channels, samples), dtype=np.float32)


def plant(samples, sfreq, start, end, hertz=20):
    """Add a burst to every channel, from `start` to `end` seconds. The default is beta."""
    times = np.arange(round(start * sfreq), round(end * sfreq))
    samples[:, times] += 40 * np.sin(2 * np.pi * hertz * times / sfreq)
    return samples


def cnt_header(names, sfreq, samples, width=4, *, counted=True, block=1, step=0.1):
    """What comes before a Neuroscan file's samples. `step` is microvolts per unit."""
    header = bytearray(900 + 75 * len(names))
    header[:11] = b"Version 3.0"
    header[225:243] = b"01/02/23\0\x0012:00:00"
    end = len(header) + samples * len(names) * width
    struct.pack_into("<H", header, 370, len(names))
    struct.pack_into("<H", header, 376, sfreq)
    struct.pack_into("<I", header, 864, samples * counted)
    struct.pack_into("<Ifi", header, 886, end % 2**32, 0, block * width if block > 1 else 1)
    for number, name in enumerate(names):
        at = 900 + 75 * number
        struct.pack_into("10s", header, at, name.encode())
        struct.pack_into("<ff", header, at + 19, np.cos(number), np.sin(number) * (1 + number % 3))
        struct.pack_into("<f", header, at + 59, 204.8)
        struct.pack_into("<f", header, at + 71, step)
    return bytes(header)


NO_EVENTS = struct.pack("<Bll", 2, 0, 0)


def cnt_bytes(microvolts, sfreq, names=None, width=4, *, counted=True, block=1):
    names = names or [f"E{number}" for number in range(len(microvolts))]
    stored = np.rint(microvolts * 10).astype(f"<i{width}").reshape(len(names), -1, block)
    header = cnt_header(names, sfreq, microvolts.shape[1], width, counted=counted, block=block)
    return header + stored.transpose(1, 0, 2).tobytes() + NO_EVENTS


def behaviour(videos, seconds=8, duration=10):
    """A participant who watched `videos` one after another, each for `seconds`."""
    return {
        str(video): {
            "start_time": 1000 * number * seconds,
            "eeg_start_time": 1000 * number * seconds,
            "eeg_end_time": 1000 * (number + 1) * seconds,
            "video_duration": duration,
        }
        for number, video in enumerate(videos)
    }


def planted_recording(views, seed, sfreq=100, channels=2):
    """Returns the samples, and the two-second burst of each view that has room for one.

    Theta fills the seconds on both sides, so that the burst alone can be the highlight.
    """
    random, bursts = np.random.default_rng(seed), {}
    length = max(view["eeg_end_time"] for view in views.values()) * sfreq // 1000 + sfreq
    samples = noise(random, channels, length)
    for video, view in views.items():
        begins, recorded = view["eeg_start_time"] / 1000, view["eeg_end_time"] / 1000
        seconds = int(min(round(recorded - begins, 3), view["video_duration"], 60))
        if seconds >= 6:
            start = int(random.integers(1, seconds - 2))
            plant(samples, sfreq, begins + start - 1, begins + start, hertz=6)
            plant(samples, sfreq, begins + start, begins + start + 2)
            plant(samples, sfreq, begins + start + 2, begins + start + 3, hertz=6)
            bursts[video] = (start, start + 2)
    return samples, bursts


def write_study(folder, participants, sfreq=100):
    """Behaviour files and recordings. Returns the planted bursts, by user and video."""
    (folder / "metadata").mkdir(parents=True)
    (folder / "EEG").mkdir()
    planted = {}
    for user, views in participants.items():
        (folder / "metadata" / f"{user}_behavior_MAES.json").write_text(json.dumps(views))
        samples, bursts = planted_recording(views, int(user), sfreq)
        (folder / "EEG" / f"{user}_data.cnt").write_bytes(cnt_bytes(samples, sfreq, ["CZ", "PZ"]))
        planted |= {(user, video): burst for video, burst in bursts.items()}
    return planted
