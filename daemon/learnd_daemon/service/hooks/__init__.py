"""What agents are given without asking. `learnd hook` sends each event of a conversation here."""

from learnd_daemon.service.hooks.listener import Hooks

__all__ = ["Hooks"]
