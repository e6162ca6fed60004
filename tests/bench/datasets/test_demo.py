import numpy as np


def test_the_demo_is_the_same_everywhere_and_says_it_is_synthetic(cli, demo):
    assert demo.card.fingerprint == "0af680ae785653f6"
    assert "demo (synthetic)" in cli("data", "info", "demo").stdout


def test_no_frame_is_liked_more_than_another(demo):
    """So that a method with no history has nothing to learn."""
    liked = demo.views.explode("highlights").filter(role="target", split="test")
    frames = liked.join(
        demo.shots, left_on=["video_id", "highlights"], right_on=["video_id", "shot"]
    )
    fans = frames.select("user_id", frames["keyframe_id"].str.split("-").list.first()).unique()
    assert np.array_equal(fans["keyframe_id"].value_counts()["count"], [5] * 8)
