"""The settings of training. A method inherits them, and `--set` then takes them."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
NonNegative = Annotated[float, Meta(ge=0, le=1e6)]
Rate = Annotated[float, Meta(gt=0, le=1)]


@dataclass
class Schedule:
    epochs: Count = 100
    """At most."""
    patience: Count = 10
    """Stop after this many epochs without a better validation score."""
    batch_size: Count = 16
    """For items of average length. A batch holds more short ones, and fewer long ones."""
    learning_rate: Rate = 1e-4
    weight_decay: NonNegative = 0.0
    """Decoupled, as in AdamW. At 0 the optimiser is plain Adam."""
