"""Finds credentials in a finding's text, by detect-secrets' rules for known token formats.

Its entropy rules are left out, as they trip on hashes and identifiers, and so is its scanner, which
obeys "allowlist" comments in the text and can try a token against its service.
"""

import importlib
import re
from collections.abc import Iterator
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
# An image's tag before its digest, and a port before a query, are no password.
_IN_URL = re.compile(
    r"://(?P<user>[^\s:/@]*):(?!\d+[?#])(?P<password>[^\s/@]{4,})@(?!sha\d+:|DIGEST\b)(?P<host>[\w.-]*)"
)
# This machine, or a name with no dot, such as that of a service in a compose file.
_PRIVATE_HOST = re.compile(r"127\.0\.0\.1|[\w-]+")
# What stands for a password: a variable, a blank to fill in, or words that say what goes there.
_PLACEHOLDER = re.compile(
    r"""[$<{%*\[(…].* | [A-Z]+\d?(?:_[A-Z]+)+ | \.+
      | (?i: x+ | redacted | changeme
           | (?:(?:[a-z]+[_.-])+|your|my|db)?
             (?:pass(?:word|wd)?|pwd?|secret|token|(?:api)?key) )""",
    re.VERBOSE,
)
# Names of encodings, algorithms and standards, whose digits do not make a word a generated one.
_TERM = re.compile(
    r"""(?:(?<![A-Za-z\d])|(?<=[a-z\d])(?=[A-Z]))(?i:
        (?:base|ascii)(?:16|32|36|58|62|64|85) | utf-?(?:8(?:mb4)?|16|32) | md5 | crc32 | blake[23]
      | (?:sha3?|aes|rsa|hs|rs|es|ps|u?int|float)-?(?:1|8|16|32|64|128|256|384|512|2048|4096)
      | (?:ed|x)25519 | x509 | secp256[kr]1 | x?chacha20 | poly1305 | argon2 | bcrypt2 | pbkdf2
      | (?:rfc|iso|pkcs)-?\d{1,4} | (?:uuidv?|ipv|http|o?auth|v)\d | s3 | ec2 | k8s | i18n | 2fa
    )(?!\d)""",
    re.VERBOSE,
)
# Plain words, which can be repeated safely to say where a secret is.
_LEAD = re.compile(r"(?<!\S)(?:[A-Za-z_]{0,20}[.,;:=]* ){1,4}\Z")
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
    """The refusal says of what kind the first secret is and where, and never repeats it."""
    if not (found := min(_secrets(text), default=None)):
        return
    position, kind = found
    word_start = text.rfind(" ", 0, position) + 1
    lead = _LEAD.search(text, max(word_start - 80, 0), word_start)
    raise Refusal(
        Code.SECRET_DETECTED,
        f"The {name} seems to hold a secret ({kind}) at character {position + 1}"
        + (f", in the word after '{lead[0].strip()}'" if lead else "")
        + ". Describe it without its value.",
    )


def _secrets(text: str) -> Iterator[tuple[int, str]]:
    """The position and kind of what looks like a secret."""
    for kind, pattern in rules():
        if found := pattern.search(text):
            yield found.start(), kind
    for found in _IN_URL.finditer(text):
        host = found["host"].rstrip(".")
        is_default = found["user"] == found["password"] and _PRIVATE_HOST.fullmatch(host)
        if not is_default and not _PLACEHOLDER.fullmatch(found["password"]):
            yield found.start("password"), "password in a URL"
    for found in _ASSIGNED.finditer(text):
        group = found.lastindex or 0
        if _is_value(found[group], in_quotes=group == 1):
            yield found.start(group), "password or key"


def _is_value(word: str, in_quotes: bool) -> bool:
    """Whether it is a secret itself, rather than the name of one or of its format."""
    if not any(map(str.isdigit, _TERM.sub("", word))):
        return False
    # A name is made of words. What was generated changes case or kind every two or three.
    runs = _RUN.findall(word)
    generated = sum(map(len, runs)) / len(runs) < 3.3
    return generated or (in_quotes and not re.search("[_-]", word))
