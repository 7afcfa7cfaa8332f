"""Scores and events as files, which appear whole or not at all."""
