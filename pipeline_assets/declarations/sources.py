"""What `[[sources]]` may say, and what its addresses mean. No message here quotes one, since it may hold a secret."""

import glob
import ipaddress
import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from pipeline_assets.declarations.settings import Section
from pipeline_assets.errors import UsageError
from pipeline_assets.file_names import is_clutter
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.wording import listed


class Kind(StrEnum):
    FILE = "file"
    WEB = "http"
    SFTP = "sftp"
    S3 = "s3"
    WEBDAV = "webdav"
    MAIL = "imap"


_KINDS = {kind.value: kind for kind in Kind} | {"https": Kind.WEB, "webdavs": Kind.WEBDAV, "imaps": Kind.MAIL}
_IN_THE_CLEAR = {"http": "https", "webdav": "webdavs"}
_ONLY_FOR = {
    "save_as": Kind.WEB,
    **dict.fromkeys(["senders", "verify_senders", "attachments"], Kind.MAIL),
    **dict.fromkeys(["host_key", "key_file"], Kind.SFTP),
    **dict.fromkeys(["endpoint_url", "region"], Kind.S3),
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    host: str
    port: int | None
    user: str
    password: str = field(compare=False)
    written_path: str
    """With its percent signs, by which a name's own `*` differs from a wildcard."""
    query: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url := url.strip())
            host, port = parts.hostname or "", parts.port
        except ValueError:
            raise UsageError("its host or port can't be read. Write / ? # in a user's name as %2F %3F %23.") from None
        if parts.scheme not in _KINDS:
            raise UsageError(f"its address must start with {listed((f'{s}://' for s in sorted(_KINDS)), 9, 'or')}.")
        if not host and parts.scheme != Kind.FILE:
            raise UsageError("its address has no host.")
        # Outside the web, ? is a wildcard and # is part of a name.
        is_web = _KINDS[parts.scheme] is Kind.WEB
        path = parts.path if is_web else url.partition(f"//{parts.netloc}")[2] or parts.path
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.scheme, host, port, user, password, path, parts.query if is_web else "")

    @property
    def kind(self) -> Kind:
        return _KINDS[self.scheme]

    @property
    def server(self) -> str:
        return (f"[{self.host}]" if ":" in self.host else self.host) + (f":{self.port}" if self.port else "")

    @property
    def path(self) -> str:
        return unquote(self.written_path)

    @cached_property
    def _split(self) -> tuple[list[str], list[str]]:
        parts = self.written_path.split("/")
        first = next((at for at, part in enumerate(parts) if re.search(r"[*?]", part)), len(parts))
        return parts[:first], parts[first:]

    @property
    def base(self) -> str:
        """The path before its first wildcard."""
        return unquote("/".join(self._split[0])).rstrip("/")

    @property
    def pattern(self) -> list[str]:
        """For `fnmatch`, each further step of the path."""
        steps = (re.split(r"([*?]+)", part) for part in self._split[1] if part)
        return ["".join(p if at % 2 else glob.escape(unquote(p)) for at, p in enumerate(step)) for step in steps]

    @property
    def is_link(self) -> bool:
        return self.kind is Kind.WEB and not self.pattern

    def shown(self, path: str) -> str:
        """Without its query, where links keep their keys."""
        user = f"{self.user}@" if self.user and self.kind is not Kind.S3 else ""
        return f"{self.scheme}://{user}{self.server}{path}"


def check_endpoint(url: str) -> None:
    if (endpoint := Address.parse(url)).kind is not Kind.WEB or endpoint.password:
        raise UsageError("endpoint_url takes an address such as https://s3.example.org.")
    if endpoint.scheme != "https" and not is_loopback(endpoint.host):
        raise UsageError("keys need an encrypted connection. Use an endpoint_url that starts with https://.")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("it takes the name of an environment variable, such as MAIL_PASSWORD, and not its value")
    return name


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .@+-]{0,99}(?<![ .])", name) or is_clutter(name):
        raise ValueError("it takes a plain name with no folders, of letters, digits, spaces and . _ - @ +")
    return name


def _table_name(name: str) -> str:
    if re.search(r"[/\\]", name) or is_clutter(name) or "." not in name:
        raise ValueError("it takes a name with no folders whose extension gives the format, such as prices.xlsx")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]


class Source(Section):
    """A place from which files are fetched into a feed's folder."""

    feed: str
    url: str | None = None
    url_env: Variable | None = None
    password_env: Variable | None = None
    name: Annotated[str, AfterValidator(_plain_name)] | None = None
    fetch_minutes: Annotated[float, Field(gt=0)] | None = None
    stall_hours: Annotated[float, Field(gt=0)] | None = None
    timeout_seconds: float = Field(default=30, gt=0)
    max_mb: Annotated[int, Field(ge=1)] | None = None
    save_as: Annotated[str, AfterValidator(_table_name)] | None = None
    senders: list[Annotated[str, Field(pattern=r"^[^@\s<>]+@[^@\s<>]+$")]] = Field(default=[])
    verify_senders: bool = True
    attachments: str = "*"
    host_key: Annotated[str, Field(pattern=r"^SHA256:[A-Za-z0-9+/]{43}$")] | None = None
    key_file: str | None = None
    endpoint_url: str | None = None
    region: str | None = None

    @cached_property
    def folder(self) -> str:
        """Its own, in the feed's. Without a `name`, the mark keeps two sources on one host apart for good."""
        if self.name or not self.url:
            return self.name or str(self.url_env).lower()
        address = Address.parse(self.url)
        place = re.sub(r"[^\w.-]+", "-", address.host or address.base.rpartition("/")[2]).strip("-.")[:60]
        return f"{place or 'files'}-{fingerprint(address.shown(address.path), address.query)[:6]}"

    @property
    def path(self) -> str:
        """Such as `mill/mill1/example.org-3fa2c1`: how the paths of its files start."""
        return f"{self.feed}/{self.folder}"

    @property
    def label(self) -> str:
        """What people are shown of its address."""
        return (address := Address.parse(self.url)).shown(address.path) if self.url else f"${self.url_env}"

    def check(self, table_suffixes: tuple[str, ...]) -> None:
        """All that can be told without the environment."""
        if bool(self.url) == bool(self.url_env):
            raise UsageError("give either url or url_env.")
        if self.url:
            if (address := Address.parse(self.url)).password:
                raise UsageError("its url has a password. Put that in a variable, and name it in password_env.")
            self.check_against(address, has_name=address.path.lower().endswith((*table_suffixes, ".pdf", ".xml")))
        if self.endpoint_url:
            check_endpoint(self.endpoint_url)

    def check_against(self, address: Address, has_name: bool = False) -> None:
        """A link `has_name` if it ends in one that its file can take."""
        kind, has_password = address.kind, bool(self.password_env or address.password)
        for setting in (name for name in _ONLY_FOR if name in self.model_fields_set and _ONLY_FOR[name] is not kind):
            raise UsageError(f"{setting} is for {_ONLY_FOR[setting]} sources, and this one is {address.scheme}.")
        if has_password and address.scheme in _IN_THE_CLEAR and not is_loopback(address.host):
            raise UsageError(f"a password needs an encrypted connection. Use {_IN_THE_CLEAR[address.scheme]}://.")
        if kind is Kind.FILE and has_password:
            raise UsageError("a folder on this machine takes no password.")
        if not address.user and (kind in (Kind.SFTP, Kind.MAIL) or (kind is Kind.S3 and has_password)):
            raise UsageError(f"its address needs the name to sign in with, as in {address.scheme}://NAME@HOST/.")
        if kind is Kind.S3 and address.user and not has_password:
            raise UsageError("password_env must name the variable with that access key's secret.")
        if kind is Kind.MAIL and not (self.senders and has_password):
            raise UsageError('mail needs password_env, and senders, as in senders = ["buzi@example.org"].')
        if self.save_as and not address.is_link:
            raise UsageError("save_as names one link's file, and this address has a wildcard.")
        if address.is_link and not (self.save_as or has_name):
            raise UsageError('say what to call its file, as in save_as = "prices.xlsx".')
