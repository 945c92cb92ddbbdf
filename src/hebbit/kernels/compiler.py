"""The decorators that compile kernels: serial, without the GIL, on first use, cached on disk."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from hebbit import progress

Function = Callable[..., Any]


def kernel(function: Function | None = None, **options: Any) -> Any:
    """Compile a function that Python calls. `options` go to Numba."""
    if function is None:
        return functools.partial(kernel, **options)
    # Numba's cache watches only the function's own file, so the name carries those of its callees.
    function.__qualname__ += "_" + _source_stamp(function.__module__)
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        compiled.enable_caching()
        compiled._cache.save_overload = _unless_disk_fails(compiled._cache.save_overload)
    return compiled


def inline(function: Function | None = None, **options: Any) -> Any:
    """Compile a part of a kernel. It counts no references, so it may not allocate or return arrays."""
    if function is None:
        return functools.partial(inline, **options)
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True} | options
    return numba.njit(error_model="numpy", _nrt=False, **options)(function)


def _unless_disk_fails(save: Function) -> Function:
    def guarded(*arguments: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the result
            save(*arguments)

    return guarded


def _sources(module: str, found: set[str]) -> set[str]:
    found.add(module)
    for value in list(vars(sys.modules[module]).values()):
        origin = getattr(value, "__module__", None)
        if isinstance(origin, str) and origin.startswith("hebbit.kernels.") and origin not in found:
            _sources(origin, found)
    return found


@functools.cache
def _source_stamp(module: str) -> str:
    digest = hashlib.sha256()
    for name in sorted(_sources(module, set())):
        digest.update(Path(str(sys.modules[name].__file__)).read_bytes())
    return digest.hexdigest()[:8]


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("hebbit."):
            self.told = True
            progress.note("Compiling kernels for this processor. Later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
