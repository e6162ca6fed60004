from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import pytest

from pvtg_bench import BenchError
from pvtg_bench.methods.settings import (
    as_assignment,
    configured,
    default_settings,
    gather_settings,
    settings_of,
)
from pvtg_bench.runs.withholding import public_names

if TYPE_CHECKING:
    import torch

type Level = Literal["light", "strong"]
type Sizes = int | list[int]


@dataclass(slots=True)
class Model:
    rate: float = 1.0
    K: int | None = 3
    layers: list[int] = field(default_factory=lambda: [8])
    norm: bool | None = None
    level: Literal["light", "very_strong"] = "light"
    format: str = "png"


def from_file(tmp_path, text, *assignments):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    return gather_settings(tmp_path / "s.yaml", assignments)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("rate", ".5", 0.5),
        ("rate", "+1.e-4", 1e-4),
        ("rate", "\u22122", -2),
        ("K", "1_000", 1000),
        ("K", "1e3", 1000),
        ("K", "None", None),
        ("layers", "[16, 32]", [16, 32]),
        ("norm", "No", False),
        ("level", "Very strong", "very_strong"),
        ("format", "007", "007"),
        ("format", "No", "No"),
    ],
)
def test_values_as_people_type_them(tmp_path, name, text, value):
    expected = Model(**{name: value})
    assert configured(Model, from_file(tmp_path, f"{name}: {text}"), "m") == expected
    assert configured(Model, gather_settings(None, [f"{name.upper()}={text}"]), "m") == expected


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("rate=0,5", "no comma"), ("K=yes", "K cannot be"), ("level=mild", "light, very_strong")],
)
def test_a_wrong_value_gets_the_mend(assignment, message):
    with pytest.raises(BenchError, match=message):
        configured(Model, gather_settings(None, [assignment]), "m")


def test_a_flag_wins_over_the_file(tmp_path):
    assert from_file(tmp_path, "k: 1\nrate: 2\n", "K=5") == {"rate": "2", "K": "5"}


def test_no_break_spaces_still_indent(tmp_path):
    text = "format:\xa0a\xa0b\nretriever:\n\xa0\xa0epochs: 3\n"
    assert from_file(tmp_path, text) == {"format": "a\xa0b", "retriever": {"epochs": "3"}}


def test_recorded_settings_give_the_same_method_again():
    model = Model(1e-5, None, [1, 2], True)
    flags = [as_assignment(name, value) for name, value in settings_of(model).items()]
    assert configured(Model, gather_settings(None, flags), "m") == model
    assert default_settings(Model) == settings_of(Model())


def test_aliases_are_read_and_a_type_that_only_a_checker_knows_hinders_no_other_setting():
    @dataclass
    class Lazy:
        level: Level | None = None
        shape: Sizes = 1
        dtype: torch.dtype | None = None

    made = configured(Lazy, {"level": "Strong", "shape": "[1, 2]"}, "lazy")
    assert made == Lazy("strong", [1, 2])
    assert public_names(made) == ["level"]
    with pytest.raises(BenchError, match=r"lazy: dtype cannot be set.*imported at run time"):
        configured(Lazy, {"dtype": "float16"}, "lazy")
