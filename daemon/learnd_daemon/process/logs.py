"""The daemon's log: JSON lines in `daemon.log`, rotated. Nothing that a caller typed is logged."""

import logging
import os
from logging.handlers import RotatingFileHandler

import structlog

from learnd_proto.home import LOG

_LOG_BYTES, _LOGS_KEPT = 2 << 20, 3


def start_log(home: str) -> None:
    path = os.path.join(home, LOG)
    handler = RotatingFileHandler(
        path, maxBytes=_LOG_BYTES, backupCount=_LOGS_KEPT, encoding="utf-8", delay=True
    )
    logging.basicConfig(handlers=[handler], level=logging.INFO, format="%(message)s")
    logging.raiseExceptions = False  # A full disk must not turn logging into a second fault.
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
