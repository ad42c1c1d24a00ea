"""The one numba policy: kernels release the GIL, divide as NumPy does and are cached on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from triads_cli.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def _sources_digest() -> str:
    """numba overlooks edits to a callee in another file, so each state of the kernels gets a cache of its own."""
    package = Path(__file__).parent
    sources = [*package.rglob("*.py"), *package.parent.glob("nulls/*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:16]


_CACHE = str(cache_folder() / f"kernels-{numba.__version__}-{_sources_digest()}")


def _compile(function: Function, **options: Any) -> Function:
    # The setting is read while decorating. Restoring it leaves a notebook's own numba functions alone.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
    try:
        decorate = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile with strict floating-point order."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, which lets its loops use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "nnan"})


def inlined(function: Function) -> Function:
    """Compile a small helper that only kernels call. It counts no references, so it cannot make or return an array."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    decorate = numba.njit(error_model="numpy", fastmath={"contract"}, forceinline=True, _nrt=False, **wrappers)
    compiled = decorate(function)
    # numba would compile it again for each constant argument, which LLVM folds anyway.
    for_types = compiled.get_call_template
    compiled.get_call_template = lambda arguments, named: for_types(tuple(map(numba.types.unliteral, arguments)), named)
    return cast(Function, compiled)
