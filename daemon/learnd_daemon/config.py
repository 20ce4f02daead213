"""Reads `config.toml`, which is optional. docs/running.md describes each setting."""

from pathlib import Path
from typing import Annotated

import msgspec

from learnd_daemon.model.errors import Code, Refusal


class SurveyLists(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Globs for what surveys read whatever it is called, and for what they leave out."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The user's settings, with their defaults."""

    watch: bool = True
    idle_hours: Annotated[float, msgspec.Meta(gt=0)] = 24
    remind: bool = True
    semantic_model: str = ""
    survey: SurveyLists = SurveyLists()


def read(home: str) -> Config:
    """Refuses a bad file: guessing at settings could switch on what was off."""
    path = Path(home, "config.toml")
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Config)
    except FileNotFoundError:
        return Config()
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        problem = f"{path} cannot be used: {error}. Correct or delete it."
        raise Refusal(Code.INVALID_ARGUMENT, problem) from None
