"""Fingerprints of cited symbols. `rule` says what one covers.

In the daemon's process, which never loads tree-sitter: `parser` is the way in, and `pool` runs the
workers.

In a `worker`: `outline` cuts a file into units, and `catalogue` lists their names. `mentions` reads
the names in a unit, `links` resolves them and `setters` finds what sets them. `resolve` hashes the
`tokens` of the units that the rule covers. `lookup` chooses a symbol for a name as typed, from its
`spellings` and its `definitions`.
"""
