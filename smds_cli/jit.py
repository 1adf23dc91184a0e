"""The one decorator for compiled kernels, with a disk cache that cannot stop a run."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import caching

compile_log = logging.getLogger("smds_cli.compile")

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from smds_cli([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


# Without numba's runtime there is no reference counting, which can cost more than a loop's own
# work, and nothing to set up at start. In return, compiled code cannot allocate.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled on first call, and run without the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    folder = _cache_folder(Path(function.__code__.co_filename))
    if folder and not numba.config.DISABLE_JIT:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _ForgivingCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled into the kernels that call it."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The parent would first load all of the compiler's tables: 0.1 s that is never used.
            found = self._load_overload(signature, context)
        except Exception:  # A damaged cache file can fail to unpickle in any way.
            found = None
            with contextlib.suppress(OSError):
                self.flush()
        if found is None:
            compile_log.info("Compiling for this machine. This happens once.")
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)


@functools.cache
def _text_and_imports(module: Path) -> tuple[bytes, set[Path]]:
    text, imports = module.read_bytes(), set()
    for dotted, names in _IMPORT.findall(text.decode()):
        place = _PACKAGE.joinpath(*dotted.split("."))
        is_package = place.is_dir()
        inner = [place / name for name in re.findall(r"\w+", names)] if is_package else [place]
        imports |= {path for path in (item.with_suffix(".py") for item in inner) if path.is_file()}
    return text, imports


def _texts_behind(module: Path) -> list[bytes]:
    """The module's text, and that of all that it imports from this package, however indirectly."""
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {path for some in waiting for path in _text_and_imports(some)[1]} - found
    return [_text_and_imports(path)[0] for path in sorted(found)]


@functools.cache
def _cache_folder(module: Path) -> Path | None:
    # numba notices edits to a kernel's own file only, but it compiles in the helpers and the
    # constants of other modules too.
    variant = f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode()
    name = hashlib.sha256(b"".join([variant, *_texts_behind(module)])).hexdigest()[:16]
    user = os.getuid() if hasattr(os, "getuid") else 0
    for root in (platformdirs.user_cache_path("smds"), _temporary() / f"smds-cache-{user}"):
        with contextlib.suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds machine code: nobody else may be able to put any there.
            if os.name == "nt" or (root.lstat().st_uid == user and not root.stat().st_mode & 0o22):
                (root / name).mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=root / name).close()
                return root / name
    return None


def _temporary() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except OSError:
        return Path(os.devnull)
