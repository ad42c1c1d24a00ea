"""The one numba policy: kernels release the GIL, divide as NumPy does and are cached on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from triads_cli.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def _sources_digest() -> str:
    """numba overlooks edits to a callee in another file, so each state of the kernels gets a cache of its own."""
    package = Path(__file__).parent
    sources = [*package.glob("*.py"), *package.glob("nulls/*.py"), *package.glob("measures/*.py")]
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
    return cast(Function, decorate(function))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        hints = [cgutils.int32_t(hint) for hint in (1, 3, 1)]  # for writing, into every cache level, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return numba.void(array, numba.uint64), generate


# For kernels: start loading `array.flat[index]`, without waiting for it.
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)


def _mask_of(_typing: Any, _condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [builder.sext(arguments[0], word)], False)

    return numba.uint64(numba.boolean), generate


# For kernels: all 64 bits set, or none. LLVM cannot see through it, and so cannot turn a masked choice into a branch.
mask_of: Callable[[Any], Any] = intrinsic(_mask_of)
