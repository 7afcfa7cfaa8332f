"""Decoding scores into events, and matching events to labels."""

from cdmcf.events.finding import find_events

__all__ = ["find_events"]
