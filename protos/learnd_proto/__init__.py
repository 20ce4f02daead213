"""All that clients and the daemon share: the protocol, and where the daemon listens."""

__version__ = "0.3.0"
