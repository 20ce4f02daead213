"""Wires learnd into the agent clients' user-level settings, and takes it out again."""
