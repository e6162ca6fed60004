"""What `study create --set` takes. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1, le=1000)]
Minimum = Annotated[int, Meta(ge=0, le=1000)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]


@dataclass(frozen=True)
class Settings:
    pool: Count = 100
    """Videos in module A's grid."""
    min_vertical: Minimum = 10
    min_horizontal: Minimum = 10
    """Ratings asked of those who understand Chinese. The others give the sum, all horizontal."""
    tasks: Count = 20
    ranks: Annotated[int, Meta(ge=1, le=10)] = 3
    instruction_seconds: Seconds = 10
    watch_seconds: Seconds | None = None
    """How much of a video must be watched before answering. None is all of it."""
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    simulated: bool = False
    """For a trial run. Its reports are marked, and cannot be published."""
