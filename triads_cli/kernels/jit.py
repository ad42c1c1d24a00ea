"""The one numba policy: kernels release the GIL, divide as NumPy does and are cached on disk.

numba's own cache overlooks edits to a callee in another file, trusts damaged files, and can mix up two signatures that
two processes compile at once. So each state of this folder has a cache of its own, and within it each signature of a
kernel has a folder with a checksum. Whatever is missing or damaged is compiled again.
"""

import hashlib
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from triads_cli.cache import cache_version, checksum_of, discard_unless_sealed, seal

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = Path(__file__).parent
# Read on import, so that it describes the code in memory even if the package is upgraded during a run.
_VERSION = f"{numba.__version__}-{checksum_of(_SOURCES.rglob('*.py'))}"


def kernel(function: Function) -> Function:
    """Compile a function, with its floating-point operations in their written order."""
    return _cached(function)


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, which lets its loops use vector instructions."""
    return _cached(function, fastmath={"reassoc", "contract", "nsz", "nnan"})


def inlined(function: Function) -> Function:
    """Compile a small helper that only kernels call. It counts no references, so it cannot make or return an array."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    decorate = numba.njit(error_model="numpy", fastmath={"contract"}, forceinline=True, _nrt=False, **wrappers)
    compiled = decorate(function)
    # numba would compile it again for each constant argument, which LLVM folds anyway.
    for_types = compiled.get_call_template
    compiled.get_call_template = lambda arguments, named: for_types(tuple(map(numba.types.unliteral, arguments)), named)
    return cast(Function, compiled)


def processor() -> tuple[str, str, str]:
    """Return the system, the name and the features of the processor that numba compiles for, as LLVM names them."""
    return cast(tuple[str, str, str], cpu_target.target_context.codegen().magic_tuple())


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher.compile = partial(_load_or_compile, dispatcher, dispatcher.compile)
    return cast(Function, dispatcher)


def _load_or_compile(dispatcher: Any, compile_for: Callable[[Any], Any], signature: Any) -> Any:
    with global_compiler_lock:
        if signature in dispatcher.signatures:
            return compile_for(signature)
        folder = _folder_for(dispatcher, signature)
        discard_unless_sealed(folder)
        with suppress(OSError):
            _cache_in(folder, dispatcher)
        # numba keeps the code before it writes it, so a full disk costs only the next run's time.
        with suppress(OSError):
            compile_for(signature)
            if dispatcher.stats.cache_misses[signature]:
                seal(folder)
        return compile_for(signature)


def _cache_in(folder: Path, dispatcher: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()  # or numba would turn to an unchecked cache beside the sources
    # Restoring the setting leaves a notebook's own numba functions alone.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = previous


def _folder_for(dispatcher: Any, signature: Any) -> Path:
    circumstances = dispatcher.__module__, signature, processor(), sys.version, numba.config.BOUNDSCHECK, _SOURCES
    return _cache() / f"{dispatcher.__name__}-{hashlib.sha256(repr(circumstances).encode()).hexdigest()[:16]}"


@cache
def _cache() -> Path:
    return cache_version("kernels", _VERSION)
