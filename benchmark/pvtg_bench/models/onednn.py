"""Linear layers through oneDNN where the processor has AVX-512, which MKL leaves unused on AMD's.

With AVX2 alone, MKL is the faster. Both multiply in full float32, so results differ only by
rounding. The operator is private, so pyproject.toml caps torch at the release that was tested.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_PAYS = (
    torch.backends.mkl.is_available()
    and torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_LEAST_ROWS = 16  # Below this, memory is the limit and oneDNN's set-up does not pay.


class FastLinear(TorchFunctionMode):
    """For inference only: the operator, which torch's own compiler emits, has no gradient."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.nn.functional.linear and _PAYS and not kwargs:
            rows, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
            large = rows.numel() >= _LEAST_ROWS * rows.shape[-1] and weight.ndim == 2
            if large and rows.is_cpu and rows.dtype == weight.dtype == torch.float32:
                return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return func(*args, **kwargs or {})
