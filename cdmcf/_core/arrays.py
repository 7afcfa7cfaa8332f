"""The kinds of array that the C library takes."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.int64]
Scale = Literal["probability", "logit"]

SCALES = ("probability", "logit")  # in the order of their numbers in cdmcf.h
