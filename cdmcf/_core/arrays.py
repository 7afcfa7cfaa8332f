"""The kinds of array that the C library takes, and those of pandas."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

type Matrix = NDArray[Any]
type Indices = NDArray[np.int64]
type Scale = Literal["probability", "logit"]

# A record's annotations are evaluated with its class, which would import pandas; an alias is not.
type Frame = pd.DataFrame
type RowIndex = pd.Index
type FloatSeries = pd.Series[float]  # which only the stubs can evaluate

SCALES = ("probability", "logit")  # in the order of their numbers in cdmcf.h
