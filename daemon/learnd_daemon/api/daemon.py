"""What every handler is given: the daemon's shared state."""

import asyncio
import os

from learnd_daemon.config import Config
from learnd_daemon.conversations.listener import Hooks
from learnd_daemon.semantic.meanings import Meanings
from learnd_daemon.store.database import Database
from learnd_daemon.store.schema import SCHEMA
from learnd_daemon.symbols.parser import SymbolParser
from learnd_daemon.upkeep.service import Upkeep
from learnd_daemon.workspaces.registry import Registry
from learnd_proto.home import DATABASE


class Daemon:
    """The parts that live for as long as the process does."""

    def __init__(self, home: str, config: Config) -> None:
        self.home = home
        self.config = config
        self.database = Database(os.path.join(home, DATABASE), SCHEMA)
        self.parser = SymbolParser()
        self.registry = Registry(self.database, self.parser, config)
        self.upkeep = Upkeep(home)
        self.meanings = Meanings(config.semantic_model) if config.semantic_model else None
        self.hooks = Hooks(home, self.registry, self.meanings, self.upkeep, config.remind)
        self.stopping = asyncio.Event()

    async def close(self) -> None:
        self.hooks.close()
        try:
            for workspace in self.registry.loaded:
                await workspace.save_usage()
        finally:
            await self.parser.close()
            await self.database.close()
