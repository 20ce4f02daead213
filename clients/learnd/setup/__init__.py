"""Wires learnd into the agent clients' user-level settings, and takes it out again."""

from learnd.setup.clients import CLIENTS, Client
from learnd.setup.diagnosis import Fault, Wiring, obstacles, wiring
from learnd.setup.launcher import Launcher
from learnd.setup.plan import Change, SetupError, SetupPlan

__all__ = [
    "CLIENTS",
    "Change",
    "Client",
    "Fault",
    "Launcher",
    "SetupError",
    "SetupPlan",
    "Wiring",
    "obstacles",
    "wiring",
]
