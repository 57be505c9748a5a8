"""Array types shared by every package. Docstrings give the shapes.

N images, C classes, K concepts a class, M concepts in a shared dictionary,
D embedding width, G x G cells.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]
