"""Refines or decodes files that need not fit in memory, a batch at a time (docs/scale.md)."""

from cdmcf.archive._decoding import decode_archive
from cdmcf.archive._refining import refine_archive

__all__ = ["decode_archive", "refine_archive"]
