"""Sends a message through Apprise: e-mail, Slack, Teams, a webhook and the rest."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlkpi.errors import Error, UsageError
from sqlkpi.jobs.secrets import Secrets

# Discord, Mattermost and others call everyone on these words, even in plain text.
_CALLS_EVERYONE = re.compile(r"@(?=everyone|here|channel|all\b)", re.IGNORECASE)
_WORD_JOINER = "\u2060"
_LOGGERS = ("apprise", "urllib3.connectionpool")


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    is_alert: bool = False
    attachment: Path | None = None


class Target:
    """One of `[notify] urls`."""

    def __init__(self, written: str, number: int, secrets: Secrets) -> None:
        try:
            import apprise
        except ImportError:
            raise UsageError(
                "[notify] needs Apprise, which is the extra `notify`: pip install apprise"
            ) from None
        self._secrets = secrets
        self._sender = apprise.Apprise()
        url = secrets.expand(written)
        with _hidden_from_logs(secrets):
            is_known = self._sender.add(url)
        if not is_known or len(self._sender) != 1:
            raise UsageError(
                f"[notify] address {number} is not one URL that Apprise knows. They look like "
                "mailtos://user:${PASSWORD}@example.com?to=team@example.com or jsons://host/path."
            )
        self.label = f"address {number} ({self._sender[0].service_name})"
        # From the text as written, so that nothing stored derives from a secret.
        self.key = hashlib.sha256(written.encode()).hexdigest()[:12]

    def send(self, message: Message) -> None:
        takes_files = self._sender[0].attachment_support
        with _hidden_from_logs(self._secrets):
            result = self._sender.notify(
                title=_CALLS_EVERYONE.sub(f"@{_WORD_JOINER}", message.title),
                body=_CALLS_EVERYONE.sub(f"@{_WORD_JOINER}", message.body),
                # Declared as text, it is escaped for services that would read markup.
                body_format="text",
                notify_type="warning" if message.is_alert else "info",
                attach=_attached(message.attachment) if takes_files else None,
            )
        if not result:
            reasons = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
            raise Error(self._secrets.hide(f"Could not deliver to {self.label}. {reasons}".strip()))


def _attached(path: Path | None) -> object:
    from apprise.attachment.memory import AttachMemory

    # Given a path, Apprise would read ? and % in it as parts of a URL.
    return AttachMemory(content=path.read_bytes(), name=path.name) if path else None


@contextmanager
def _hidden_from_logs(secrets: Secrets) -> Iterator[None]:
    """A host program such as Airflow keeps whatever these libraries log, URLs included."""

    def hide(record: logging.LogRecord) -> bool:
        record.msg, record.args = secrets.hide(record.getMessage()), ()
        record.exc_info = None
        return True

    loggers = [logging.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.addFilter(hide)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(hide)
