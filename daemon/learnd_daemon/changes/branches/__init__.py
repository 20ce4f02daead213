"""Tells which stale findings describe another branch's code."""
