import av
import numpy as np
import pytest

from pvtg_bench import video
from pvtg_bench.study.footage import plays_everywhere, store_footage


def test_of_the_clips_only_hevc_and_av1_need_converting(real_data):
    awkward = {p.name for p in (real_data / "clips").iterdir() if not plays_everywhere(p)}
    assert awkward == {"hevc_10bit.mp4", "caminandes_llama_drama_av1.webm"}


@pytest.mark.parametrize("name", ["hevc_10bit.mp4", "rotated_90.mp4"])
def test_a_converted_video_looks_and_lasts_the_same(real_data, tmp_path, name):
    source = tmp_path / "clip.mov"  # A container that not every browser takes.
    source.write_bytes((real_data / "clips" / name).read_bytes())
    converted = tmp_path / store_footage(source, tmp_path)
    assert plays_everywhere(converted)
    before, after = video.probe(source), video.probe(converted)
    assert after.duration == pytest.approx(before.duration, abs=0.1)
    assert after.width / after.height == pytest.approx(before.width / before.height)
    assert after.has_audio == before.has_audio
    old, new = (np.asarray(video.frames_at(p, [0.5], 64)[0], float) for p in (source, converted))
    assert np.abs(old - new).mean() < 5
    with av.open(converted) as container:
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"
