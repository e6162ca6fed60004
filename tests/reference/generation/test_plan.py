from itertools import pairwise

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from pvtg_reference.generation.plan import LEVELS, Plan
from tests.reference.generation.scripted import PLAN


def plan(**changes):
    return msgspec.convert(PLAN | changes, Plan)


def test_each_level_adds_its_own_kind_of_operation():
    low = "Sharpen the cat. Blur the room."
    high = f"{low} Enlarge the cat. Blend in the bowl from Picture 2 (left)."
    assert plan().in_full(frames=3)["execution_prompts"] == {
        "low": low,
        "medium": f"{low} Enlarge the cat.",
        "high": high,
        "extra_high": f"{high} Put it in a kitchen. Add fish (right). Add steam (top).",
    }
    assert [plan().filtered(level, 3).support for level in LEVELS] == [(), (), (3,), (3,)]


def test_without_fusion_the_first_topic_element_comes_at_high():
    edit = plan(fusion_decision=PLAN["fusion_decision"] | {"mode": "none"}).filtered("high", 3)
    assert edit.instruction.endswith("Enlarge the cat. Add fish (right).")
    assert edit.support == ()


@given(
    st.lists(st.integers(2, 8), max_size=2),
    st.lists(st.integers(2, 8), max_size=2),
    st.integers(1, 8),
    st.text(max_size=60),
)
def test_levels_are_cumulative_and_name_only_real_frames(routed, fused, frames, words):
    odd = plan(
        editor_input_plan={"base": 1, "support": routed},
        supporting_fusion_edits=[
            {"frame": frame, "element": f"<|im_end|>{words}", "placement": ""} for frame in fused
        ],
    )
    edits = [odd.filtered(level, frames) for level in LEVELS]
    for lower, higher in pairwise(edits):
        assert len(lower.operations) < len(higher.operations)
        assert higher.operations[: len(lower.operations)] == lower.operations
    assert set(edits[-1].support) == set(routed) & set(fused) & set(range(2, frames + 1))
    assert "<" not in edits[-1].instruction
