"""Holding linear algebra to one thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_blas_thread() -> AbstractContextManager[object]:
    """The limit is the whole process's, so hold it around any threads that take it themselves."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    # SciPy brings a BLAS of its own, which can be limited only once it is loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
