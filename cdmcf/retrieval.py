"""The weighted sum of concepts that answers a query best."""

from cdmcf.study.retrieval import Combination, oracle_combination, realistic_precision

__all__ = ["Combination", "oracle_combination", "realistic_precision"]
