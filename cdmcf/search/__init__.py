"""Index videos or score tables, and find shots by any words, by example, or by what is said."""

from cdmcf.search._concepts import DEFAULT_CONCEPTS, read_concepts
from cdmcf.search._index import Index
from cdmcf.search._results import Results
from cdmcf.search._scorer import ZeroShotScorer

__all__ = ["DEFAULT_CONCEPTS", "Index", "Results", "ZeroShotScorer", "read_concepts"]
