"""Finds credentials in a finding's text, by detect-secrets' rules for known token formats.

Its entropy rules are left out, as they trip on hashes and identifiers, and so is its scanner, which
obeys "allowlist" comments in the text and can try a token against its service.
"""

import importlib
import re
from functools import cache

from learnd_daemon.model.errors import Code, Refusal

_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "openai": "OpenAIDetector",
    "private_key": "PrivateKeyDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
# Formats that the rule set does not have yet, or has only in a form that trips on prose.
_MORE = {
    "Anthropic key": r"\bsk-ant-[a-z]+\d*-[\w-]{20,}",
    "OpenAI key": r"\bsk-(?:proj|svcacct|admin)-[\w-]{32,}|\bsk-[A-Za-z0-9]{32,}",
    "GitHub token": r"\bgithub_pat_\w{22,}",
    "Google key": r"\bAIza[\w-]{35}|\bGOCSPX-[\w-]{24,}",
    "Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "learnd token": r"\blearnd_[A-Za-z0-9]{40,}",
    "private key": r"BEGIN ENCRYPTED PRIVATE KEY|\bAGE-SECRET-KEY-1\w{50,}",
    "password in a URL": r"://[^\s:/@]*:(?![$<{%*]|(?i:pass(?:word|wd)?|pwd?|secret|token|x+)@)"
    r"[^\s/@]{4,}@",
    "JSON web token": r"\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
}
# A value given for something secret: in quotes, straight after `=`, or bare and long.
_ASSIGNED = re.compile(
    r"""(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret|private)[_ -]?key)['"]?
        (?: (?:\ ?[:=]{1,2}\ ?|\ is\ ) ['"]([\w+/=!@\#%^&*-]{8,})['"]
          | =([\w+/=!@\#%^&*-]{8,})(?![\w(]|\.\w)
          | (?:\ ?[:=]{1,2}\ ?|\ is\ ) \S{0,12}?([A-Za-z0-9+]{16,}) )
      | \b(?:bearer|basic)\ \S{0,12}?([A-Za-z0-9+]{16,})""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


@cache
def rules() -> list[tuple[str, re.Pattern[str]]]:
    """Slow the first time: the daemon calls it once in the background."""
    found = [(kind, re.compile(pattern)) for kind, pattern in _MORE.items()]
    for module, name in _DETECTORS.items():
        detector = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)()
        found += [(detector.secret_type, pattern) for pattern in detector.denylist]
    return found


def refuse_secrets(text: str, name: str) -> None:
    """The refusal names the kind of secret, and never repeats it."""
    kinds = [kind for kind, pattern in rules() if pattern.search(text)]
    if kinds or any(_is_value(*found) for found in _ASSIGNED.findall(text)):
        raise Refusal(
            Code.SECRET_DETECTED,
            f"The {name} seems to hold a secret ({kinds[0] if kinds else 'password or key'}). "
            "Describe it without its value.",
        )


def _is_value(in_quotes: str, *bare: str) -> bool:
    """Whether it is a secret itself, rather than the name of one."""
    runs = _RUN.findall(in_quotes or "".join(bare))
    if not any(map(str.isdigit, runs)):
        return False
    # A name is made of words. What was generated changes case or kind every two or three.
    generated = sum(map(len, runs)) / len(runs) < 3.3
    return generated or bool(in_quotes and not re.search("[_-]", in_quotes))
