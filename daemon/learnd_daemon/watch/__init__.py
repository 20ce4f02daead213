"""Keeps each index true to its checkout: watchdog, the dirty set, reconcile and the gate."""
