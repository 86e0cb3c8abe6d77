"""gpulib and its peers behind one interface."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

NAMES = ("gpulib", "numpy", "cupy", "torch", "torch.compile", "jax.jit")


def settle() -> None:
    """Lets the last contender's threads stop spinning."""
    time.sleep(0.15)


def unchanged(value: Any) -> Any:
    return value


@dataclass
class Library:
    xp: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    finish: Callable[[Any], object]
    prepare: Callable[[Any], Any] = unchanged

    def milliseconds(self, work: Callable[[], object]) -> float:
        start = time.perf_counter()
        self.finish(work())
        return (time.perf_counter() - start) * 1e3


def torch_namespace(torch: Any) -> Any:
    """The array API's names for what PyTorch calls otherwise."""
    renamed = {
        "astype": lambda x, dtype: x.to(dtype),
        "max": torch.amax,
        "cumulative_sum": torch.cumsum,
        "roll": lambda x, shift, axis: torch.roll(x, shift, axis),
        "std": lambda x, axis: torch.std(x, axis, correction=0),
    }
    return SimpleNamespace(**{**vars(torch), **renamed})


def load(name: str) -> Library:
    if name == "numpy":
        return Library(np, np.array, np.asarray, unchanged)
    module = import_module(name.split(".")[0])
    if name == "gpulib":
        return Library(module, module.asarray, module.to_numpy, module.synchronize)
    if name == "cupy":
        xp = SimpleNamespace(**{**vars(module), "cumulative_sum": module.cumsum})
        device = module.cuda.Device()
        return Library(xp, module.asarray, module.asnumpy, lambda _: device.synchronize())
    if name == "jax.jit":
        module.config.update("jax_enable_x64", True)  # or else it narrows doubles
        jnp = import_module("jax.numpy")
        return Library(jnp, jnp.asarray, np.asarray, module.block_until_ready, module.jit)
    on_gpu = module.cuda.is_available()
    return Library(
        torch_namespace(module),
        lambda array: module.tensor(array, device="cuda" if on_gpu else "cpu"),
        lambda tensor: tensor.cpu().numpy(),
        lambda _: on_gpu and module.cuda.synchronize(),
        unchanged if name == "torch" else module.compile,
    )
