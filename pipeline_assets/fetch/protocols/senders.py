"""Who sent a message, as far as the server that received it could tell (RFC 8601 and RFC 7489)."""

import re
from contextlib import suppress
from email.message import Message
from email.utils import getaddresses
from functools import cache
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

_CHECKED_DOMAINS = {"dmarc": ["header.from"], "dkim": ["header.d", "header.i"], "spf": ["smtp.mailfrom"]}
"""Where each method says which domain it passed."""
_LONGEST_ADDRESS = 254
_PAIR = re.compile(r"([\w.-]+)(?:\s*/\s*\d+)?\s*=\s*(\S*)")


class _Result(NamedTuple):
    method: str
    outcome: str
    domain: str


def sender_of(message: Message) -> str:
    """In lower case. Empty unless there is just one, as the server may have checked another."""
    with suppress(RecursionError):  # Comments can be nested without end.
        parsed = getaddresses([str(value) for value in message.get_all("From", [])])
        if len(addresses := [address for _, address in parsed if "@" in address]) == 1:
            return addresses[0].lower() if len(addresses[0]) <= _LONGEST_ADDRESS else ""
    return ""


def is_verified(message: Message) -> bool:
    """Whether it passed DMARC, or passed DKIM or SPF for the sender's own domain."""
    domain, results = sender_of(message).rpartition("@")[2], _recorded(message)
    if not domain or any((result.method, result.outcome) == ("dmarc", "fail") for result in results):
        return False
    passed = (result for result in results if result.outcome == "pass")
    return any(_is_aligned(r.domain or (domain if r.method == "dmarc" else ""), domain) for r in passed)


def _recorded(message: Message) -> list[_Result]:
    """Each server writes above what it was sent, so any header below the first verdict may be the sender's own."""
    servers = set()
    for header in message.get_all("Authentication-Results", []):
        first, *rest = _clauses(str(header))
        server = "" if "=" in first else (first.split() or [""])[0]  # Microsoft leaves its name out.
        servers.add(_organisation(server) or server)
        results = [result for clause in (first, *rest) if (result := _result(clause))]
        if len(servers) > 1:
            break
        if results or not any("=" in clause for clause in rest):
            return results
    return []


def _clauses(header: str) -> list[str]:
    """Without comments and quoted text, in which a sender's own words can stand."""
    kept, depth, is_quoted = [], 0, False
    for token in re.findall(r"\\.|.", header.lower(), re.DOTALL):
        if token == '"' and not depth:
            is_quoted = not is_quoted
        elif is_quoted:
            kept.append(token if re.fullmatch(r"[\w.@-]", token) else "_")
        elif token == "(" or (token == ")" and depth):
            depth += 1 if token == "(" else -1
            kept.append(" ")
        elif not depth:
            kept.append(token)
    return "".join(kept).split(";")


def _result(clause: str) -> _Result | None:
    pairs = _PAIR.findall(clause)
    if not pairs or (method := pairs[0][0]) not in _CHECKED_DOMAINS:
        return None
    named = next((value for name in _CHECKED_DOMAINS[method] for key, value in pairs if key == name), "")
    return _Result(method, pairs[0][1], named.rpartition("@")[2])


def _is_aligned(checked: str, domain: str) -> bool:
    return checked == domain or (_organisation(checked) or "") == _organisation(domain)


def _organisation(domain: str) -> str | None:
    """`example.co.uk` for `mail.example.co.uk`."""
    organisation: str | None = _suffixes().privatesuffix(domain) if domain else None
    return organisation


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
