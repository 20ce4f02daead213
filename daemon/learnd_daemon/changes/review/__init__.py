"""One typed review of a finding: what became of its sources, and what can be done about it."""
