"""The selector's network: context learning (section 4.4) and the dense head (section 4.5)."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from torch import Tensor, nn

TEMPORAL = ("frames", "audio")
HEADS, LAYERS, INNER_WIDTH, HIDDEN_WIDTH = 8, 2, 128, 512
MODALITY_DROPOUT = 0.1
Inputs = Mapping[str, Tensor]
"""One video: for each modality, a row for each step. A text has one row; what is missing, none."""


class ContextGate(nn.Linear):
    """Equations 3 and 4: sigmoid(W m + b), times m."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).sigmoid() * input


class TemporalEncoder(nn.Module):
    """Section 4.4.1: padded sequences, to one vector each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, INNER_WIDTH, batch_first=True)
            for _ in range(LAYERS)
        )

    def forward(self, steps: Tensor, present: Tensor) -> Tensor:
        length, width = steps.shape[1:]
        angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        steps = steps + torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1).to(steps)
        # Attention over no step at all is undefined, so a silent video attends to its padding.
        ignored = ~present & present.any(dim=1, keepdim=True)
        for layer in self.layers:
            steps = layer(steps, src_key_padding_mask=ignored)
        return (steps * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True).clamp(1)


class Standardiser(nn.Module):
    """Centres features, and scales all alike so that the nearest vector stays the nearest."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))

    def measure(self, sequences: Iterable[Tensor]) -> None:
        """Each video counts once, whatever its length."""
        moments = [
            torch.stack([rows.double().mean(dim=0), rows.double().square().mean(dim=0)])
            for rows in sequences
            if len(rows)
        ]
        mean, square = torch.stack(moments).mean(dim=0)
        variance = (square - mean.square()).mean()
        self.mean.copy_(mean)
        self.spread.copy_(variance.sqrt() if variance > 1e-10 else torch.ones(()))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread


class Selector(nn.Module):
    def __init__(self, widths: Mapping[str, int]) -> None:
        """`widths` names the modalities that the training videos have."""
        super().__init__()
        self._standardiser = {m: Standardiser(width) for m, width in widths.items()}
        self.standardisers = nn.ModuleDict(self._standardiser)
        self.encoders = nn.ModuleDict(
            {m: TemporalEncoder(width) for m, width in widths.items() if m in TEMPORAL}
        )
        self.gates = nn.ModuleDict({m: ContextGate(width) for m, width in widths.items()})
        self.head = nn.Sequential(
            ContextGate(sum(widths.values())),
            nn.Linear(sum(widths.values()), HIDDEN_WIDTH),
            nn.ReLU(),
            nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
            nn.ReLU(),
            nn.Linear(HIDDEN_WIDTH, widths["frames"]),
        )

    def standardise(self, sequences_of: Callable[[str], Iterable[Tensor]]) -> None:
        for modality, standardiser in self._standardiser.items():
            standardiser.measure(sequences_of(modality))

    def forward(self, videos: Sequence[Inputs]) -> Tensor:
        """For each video, the standardised features that its thumbnail should have."""
        vectors = [gate(self._summary(name, videos)) for name, gate in self.gates.items()]
        wanted: Tensor = self.head(torch.cat(vectors, dim=1))
        return wanted

    def errors(self, videos: Sequence[Inputs], pictures: Tensor) -> Tensor:
        """Equation 5's mean squared error: of each video's cover, or of one video's frames."""
        wanted = self(videos)
        errors: Tensor = (self.standardisers["frames"](pictures.to(wanted.device)) - wanted) ** 2
        return errors.mean(dim=1)

    def _summary(self, modality: str, videos: Sequence[Inputs]) -> Tensor:
        """One vector for each video: zeros where it lacks the modality."""
        standardiser = self._standardiser[modality]
        mean = standardiser.mean
        steps = mean.new_zeros(len(videos), max(1, *(len(v[modality]) for v in videos)), len(mean))
        present = steps.new_zeros(steps.shape[:2], dtype=torch.bool)
        for number, rows in enumerate(video[modality] for video in videos):
            # Unless training sees a modality missing, its absence means nothing to the head.
            dropped = self.training and modality != "frames" and torch.rand(()) < MODALITY_DROPOUT
            if len(rows) and not dropped:
                steps[number, : len(rows)] = standardiser(rows.to(mean))
                present[number, : len(rows)] = True
        return self.encoders[modality](steps, present) if modality in TEMPORAL else steps[:, 0]
