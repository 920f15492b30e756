"""SFTP. The server must show a key that is known before it is sent anything."""

import logging
from contextlib import closing, suppress
from pathlib import Path
from threading import Timer
from typing import Any

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.ssh_exception import NoValidConnectionsError

from pipeline_assets.fetch.faults import Fault, PassingFault
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.protocols.filesystems import FileSystem
from pipeline_assets.fetch.protocols.folders import FolderFetch

PASSING = (paramiko.SSHException, NoValidConnectionsError)
logging.getLogger("paramiko").addHandler(logging.NullHandler())  # Or it prints each error as a traceback.


class _OnlyThisKey(paramiko.MissingHostKeyPolicy):
    def __init__(self, fingerprint: str | None) -> None:
        self.fingerprint = fingerprint

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        if key.fingerprint != self.fingerprint:
            raise _untrusted(key, "has changed" if self.fingerprint else "is not known")


def _untrusted(key: paramiko.PKey, why: str) -> Fault:
    return Fault(
        f"Its host key {why}. Ask those who run the server whether this {key.algorithm_name} key is theirs, and if so "
        f'set host_key = "{key.fingerprint}".'
    )


class _Connected(SFTPFileSystem):  # type: ignore[misc]
    """fsspec's own connection accepts any host key, reads no known_hosts, and waits for ever."""

    cachable = False
    ftp: Any

    def __init__(self, client: paramiko.SSHClient, timeout_seconds: float) -> None:
        self.client, self.timeout_seconds = client, timeout_seconds
        super().__init__("")

    def _connect(self) -> None:
        hang_up = Timer(self.timeout_seconds, self.client.close)  # Starting SFTP takes no time limit.
        hang_up.start()
        try:
            self.ftp = self.client.open_sftp()
        finally:
            hang_up.cancel()
        self.ftp.get_channel().settimeout(self.timeout_seconds)


class _Sftp(FileSystem):
    chunk_bytes = 1 << 15  # One request.

    def __init__(self, client: paramiko.SSHClient, timeout_seconds: float) -> None:
        super().__init__(_Connected(client, timeout_seconds))

    @property
    def passing(self) -> tuple[type[Exception], ...]:  # type: ignore[override]
        """Paramiko reports a closed connection as it does a file that can't be read."""
        return (Exception,) if self.files.ftp.get_channel().closed else PASSING

    def located(self, path: str) -> str:
        """`/~` is the user's own folder."""
        return f".{path[2:]}" if f"{path}/".startswith("/~/") else path or "/"


def fetch(intake: Intake) -> None:
    with closing(paramiko.SSHClient()) as client:
        _sign_in(client, intake)
        server = _Sftp(client, intake.source.timeout_seconds)
        try:
            FolderFetch(intake, server).run()
        except OSError as error:
            raise PassingFault("The connection was lost.") if isinstance(error, server.passing) else error from None


def _sign_in(client: paramiko.SSHClient, intake: Intake) -> None:
    source, address, seconds = intake.source, intake.address, intake.source.timeout_seconds
    client.set_missing_host_key_policy(_OnlyThisKey(source.host_key))
    if not source.host_key:
        with suppress(paramiko.hostkeys.InvalidHostKey):  # The lines before one that it can't read still count.
            client.load_system_host_keys()
    key = (
        _key(intake.context.home.root / Path(source.key_file).expanduser(), address.password)
        if source.key_file
        else None
    )
    has_own = bool(key or address.password)
    try:
        client.connect(
            address.host,
            address.port or 22,
            address.user,
            password=None if key else address.password or None,
            pkey=key,
            allow_agent=not has_own,
            look_for_keys=not has_own,
            timeout=seconds,
            banner_timeout=seconds,
            auth_timeout=seconds,
            channel_timeout=seconds,
        )
    except paramiko.BadHostKeyException as error:
        raise _untrusted(error.key, "is not the one in known_hosts") from None
    except paramiko.SSHException as error:
        if (transport := client.get_transport()) and transport.is_active():
            if not transport.initial_kex_done or "timeout" in str(error):
                raise TimeoutError from None
            raise Fault(f"It did not let {address.user} in. Check password_env or key_file.") from None
        if isinstance(error, paramiko.AuthenticationException):  # More tries could lock the account.
            raise Fault(f"It hung up on {address.user}. Check password_env or key_file.") from None
        raise


def _key(file: Path, passphrase: str) -> paramiko.PKey:
    try:
        return paramiko.PKey.from_path(file, passphrase.encode() or None)  # type: ignore[arg-type]  # It takes bytes.
    except (OSError, ValueError, TypeError, paramiko.SSHException):
        raise Fault(f"{file} can't be read as a private key. Its passphrase, if any, goes by password_env.") from None
