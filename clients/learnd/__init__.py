"""The learnd SDK. docs/sdk.md is its manual.

Names load on first use, because `learnd hook` passes through here and cannot afford grpc.
"""

TYPE_CHECKING = False  # Importing typing would cost a hook a tenth of its time.
if TYPE_CHECKING:
    from learnd._clients import AsyncClient, Client
    from learnd._errors import Refusal
    from learnd._messages import to_dict

__all__ = ["AsyncClient", "Client", "Refusal", "to_dict"]

_MODULES = {
    "AsyncClient": "_clients",
    "Client": "_clients",
    "Refusal": "_errors",
    "to_dict": "_messages",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'learnd' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"learnd.{_MODULES[name]}"), name)
