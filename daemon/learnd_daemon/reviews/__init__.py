"""Past pull request reviews, read from GitHub through the caller's own gh session.

Everything here is read-only. A comment's text lives in memory for one call: it is never stored,
logged or put in a refusal. `history.Search` and `citing.check` are the ways in.
"""
