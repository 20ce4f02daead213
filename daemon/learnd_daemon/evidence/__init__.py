"""Reads sources safely, fingerprints files and symbols, and diffs them. Never writes."""
