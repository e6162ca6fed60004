"""What only a GPU can show. Where there is one, the other tests use it by default too."""

import numpy as np
import pytest
import torch

from pvtg_bench import Context, get_protocol
from pvtg_bench.methods.registry import method_class
from pvtg_reference.retrieval import habit
from pvtg_reference.training import loop
from tests.planted import awkward_dataset
from tests.reference.retrieval.test_contract import BASELINES

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return awkward_dataset(tmp_path_factory.mktemp("awkward"))


@pytest.mark.parametrize("name", ["pvtg-retriever", "habit", *BASELINES])
def test_training_repeats_and_resumes_exactly_and_its_checkpoint_scores_alike_on_a_cpu(
    name, dataset, tmp_path, monkeypatch
):
    def method(device):
        made = method_class(name)(dimensions=32, epochs=2, batch_size=4)
        made.context = Context(get_protocol("open"), device=device)
        return made

    def dying(*arguments):
        if next(steps_left, None) is None:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(habit, "_beats_chance", lambda *_: True)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    method("cuda").fit(dataset.training(), whole)
    step, steps_left = loop._step, iter(range(3))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(loop, "_step", dying)
        method("cuda").fit(dataset.training(), broken)
    method("cuda").fit(dataset.training(), broken)
    assert (whole / loop.WEIGHTS).read_bytes() == (broken / loop.WEIGHTS).read_bytes()

    scores = []
    for loaded in map(method, ("cuda", "cpu")):
        loaded.load(whole)
        scores.append(np.concatenate(list(loaded.score(dataset.queries()))))
    np.testing.assert_allclose(*scores, atol=1e-4)
