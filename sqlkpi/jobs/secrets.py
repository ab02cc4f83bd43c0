"""`${VAR}` in the configuration, and keeping what it stood for out of everything written."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from sqlkpi.errors import UsageError

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_AFTER_LOGIN = re.compile(r"[^/]*@")
_BEFORE_LOGIN = re.compile(r"\w+://[^/@]*")
_PASSWORD = re.compile(r"://[^/:@]*:(.+)@")
# Shorter pieces of a URL are words such as `json` and `to`, and ports.
_SHORTEST_TOKEN = 8


class Secrets:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self._environment = environment
        self._stand_ins: dict[str, str] = {}

    def expand(self, text: str) -> str:
        """`text` with each `${VAR}` filled in and remembered. `$${VAR}` gives `${VAR}` itself."""

        def value_of(match: re.Match[str]) -> str:
            if match[1]:
                return match[0][1:]
            value = self._environment.get(match[2])
            # CI services give a secret that was never defined as an empty variable.
            if not value:
                raise UsageError(f"The environment variable {match[2]} is empty or not set.")
            self._remember(value, match[0])
            before, after = text[: match.start()], text[match.end() :]
            is_login = _BEFORE_LOGIN.fullmatch(before) and _AFTER_LOGIN.match(after)
            # A password with @ or / in it would otherwise be read as the host.
            return quote(value, safe="") if is_login else value

        expanded = _VARIABLE.sub(value_of, text)
        if (password := _PASSWORD.search(expanded)) and "${" not in text:
            self._remember(password[1], "***")
        return expanded

    def hide(self, text: str) -> str:
        """`text` with the variables' names where their values, or parts of them, were."""
        if not self._stand_ins:
            return text
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        pattern = "|".join(
            re.escape(each) if len(each) >= _SHORTEST_TOKEN else rf"(?<!\w){re.escape(each)}(?!\w)"
            for each in longest_first
        )
        return re.sub(pattern, lambda match: self._stand_ins[match[0]], text)

    def _remember(self, value: str, stand_in: str) -> None:
        pieces = [value]
        if "://" in value:
            # Libraries quote a URL in parts: the path of a webhook, a password, a token.
            tokens = re.split(r"[/:@?&=;#]", value.partition("://")[2])
            pieces += [token for token in tokens if len(token) >= _SHORTEST_TOKEN]
            pieces += _PASSWORD.findall(value)
        for piece in pieces:
            for spelling in (piece, quote(piece, safe=""), unquote(piece), repr(piece)[1:-1]):
                self._stand_ins.setdefault(spelling, stand_in)
