"""Findings, events, limits and the rules for states. Pure: no I/O and no clock."""
