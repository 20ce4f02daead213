"""The part of a caller's environment that makes up its gh session.

Clients send these variables with a request that reads GitHub, and the daemon runs gh with them
and nothing else.
"""

from collections.abc import Mapping

TOKENS = frozenset({"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"})
_LOGIN = {"PATH", "HOME", "GH_HOST", "GH_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}
_KEYRING = {"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}
_PROXIES = {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"}
_CERTIFICATES = {"SSL_CERT_FILE", "SSL_CERT_DIR"}
_VARIABLES = TOKENS | _LOGIN | _KEYRING | _PROXIES | _CERTIFICATES


def session_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name in _VARIABLES}
