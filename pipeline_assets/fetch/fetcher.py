"""Fetching one source: its secrets, its attempts, and the note of how it went."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import quote, unquote

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.sources import Address, Kind, Source
from pipeline_assets.errors import UsageError
from pipeline_assets.fetch.faults import Fault, PassingFault, fault_of
from pipeline_assets.fetch.health import Health, SourceStatus, read_health, save_health, source_status
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.memory import Memory
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.storage.locking import holding
from pipeline_assets.wording import counted

BACKOFF_SECONDS = (1, 2, 4)
_LONGEST_WAIT_SECONDS = 60
_MOST_LISTED = 20
_MOST_FAILURES = 3
_SHORTEST_KEY = 8
"""A part of a secret link that is shorter, such as `export`, is no secret by itself."""


class _Protocol(NamedTuple):
    module: str
    """In `protocols/`. It has `fetch(intake)`, and in `PASSING` the errors that are worth another attempt."""
    extra: str = ""
    """What it needs, if that is not installed with us."""


_PROTOCOLS = {
    Kind.FILE: _Protocol("filesystems"),
    Kind.WEB: _Protocol("link"),
    Kind.WEBDAV: _Protocol("webdav"),
    Kind.MAIL: _Protocol("mail"),
    Kind.SFTP: _Protocol("sftp", "paramiko>=3.5"),
    Kind.S3: _Protocol("s3", "s3fs>=2026.9"),
}


@dataclass(frozen=True)
class Fetched:
    source: SourceStatus
    files: list[str]
    """Those that landed, as in `source_file`."""
    unfinished: list[str]
    """Those that are still being written, and wait for the next fetch."""
    passed_over: list[str]
    """The messages and files that were passed over for the first time."""


def fetch_source(
    context: BusinessContext,
    source: Source,
    is_unwanted: Callable[[str], bool],
    redact: Callable[[str], str],
    log: Logger = no_op,
    progress: Progress = no_op,
) -> Fetched:
    """A failure is in the result. `redact` takes erased and masked text out of all that is said or kept."""

    def safe(text: str) -> str:
        return redact(_without_secrets(source, text.encode(errors="backslashreplace").decode()))

    intake, failure = None, ""
    with _locked(context, source, log):
        try:
            (folder := context.home.materials / source.path).mkdir(parents=True, exist_ok=True)
            address, memory = _address_of(source), Memory(folder, safe)
            intake = Intake(context, source, address, memory, is_unwanted, lambda text: log(safe(text)), progress)
            _attempts(intake)
        except Exception as error:  # Whatever it is, its traceback could show a secret, and the others must load.
            failure = str(fault_of(error))
        health = _health_after(read_health(context, source), intake, failure).edited(safe)
        with suppress(OSError):  # On a full disk, the result still tells of it.
            save_health(context, source, health)
    status = source_status(context, source, health)
    if not intake:
        return Fetched(status, [], [], [])
    passed_over = [safe(one.text) for one in intake.newly_passed_over if not one.is_warning]
    return Fetched(status, [*map(redact, intake.landed)], sorted(map(safe, intake.unfinished)), passed_over)


def redact_notes(context: BusinessContext, source: Source, redact: Callable[[str], str]) -> None:
    """For erasing a text from what was noted of a source."""
    if (folder := context.home.materials / source.path).exists():
        with _locked(context, source, no_op):
            Memory(folder, redact).redact_all()
            save_health(context, source, read_health(context, source).edited(redact))


def _locked(context: BusinessContext, source: Source, log: Logger) -> AbstractContextManager[None]:
    """Two fetches at once could land a file's versions out of order."""
    lock = context.home.cache / f"source-{fingerprint(source.path)}.lock"
    return holding(lock, log, f"another fetch from {source.label}")


def _address_of(source: Source) -> Address:
    try:
        address = Address.parse(source.url or _variable(str(source.url_env)))
        source.check_against(address, has_name=bool(source.url))
    except UsageError as mistake:
        raise Fault(f"In {source.url_env}: {mistake}") from None
    return replace(address, password=_variable(source.password_env)) if source.password_env else address


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").rstrip("\r\n")):
        raise Fault(f"The environment variable {name} is not set.")
    return value


def _attempts(intake: Intake) -> None:
    """Each starts on a new connection, and goes on where the last one stopped. Headway earns new attempts."""
    module, extra = _PROTOCOLS[intake.address.kind]
    if extra and not find_spec(extra.partition(">")[0]):
        command = f'{shlex.quote(sys.executable)} -m pip install "{extra}"'
        raise Fault(f"It needs the extra {module}, which is not installed. Run: {command}")
    protocol, pauses = import_module(f"pipeline_assets.fetch.protocols.{module}"), iter(BACKOFF_SECONDS)
    while True:
        downloads = len(intake.downloaded)
        try:
            protocol.fetch(intake)
            return
        except Exception as error:
            fault = fault_of(error, protocol.PASSING)
        pauses = iter(BACKOFF_SECONDS) if len(intake.downloaded) > downloads else pauses
        pause = next(pauses, None)
        if pause is None or not isinstance(fault, PassingFault) or fault.seconds_to_wait > _LONGEST_WAIT_SECONDS:
            raise Fault(str(fault))
        seconds = max(pause, fault.seconds_to_wait)
        intake.log(f"{intake.source.label}: {fault} Trying again in {seconds:.0f} s.")
        time.sleep(seconds)


def _health_after(before: Health, intake: Intake | None, failure: str) -> Health:
    now = time.time()
    health = replace(before, first_tried=before.first_tried or now, failure=failure)
    if not intake:
        return health
    if intake.landed:
        health = replace(health, last_delivered=now)
    if failure:
        return health
    failures = [f"{name}: {text}" for name, text in sorted(intake.failures.items())]
    if len(failures) > _MOST_FAILURES:
        failures[_MOST_FAILURES:] = [f"And {counted(len(failures) - _MOST_FAILURES, 'more file')}."]
    others = [one.text for one in intake.passed_over if not one.is_warning]
    return replace(
        health,
        failure=" ".join(failures),
        last_succeeded=before.last_succeeded if failures else now,
        withheld=[one.text for one in intake.passed_over if one.is_warning][-_MOST_LISTED:],
        passed_over=others[-_MOST_LISTED:],
        passed_over_count=len(others),
    )


def _without_secrets(source: Source, text: str) -> str:
    """Servers and libraries quote what they were sent."""
    password, url = (os.environ.get(name or "", "").strip() for name in (source.password_env, source.url_env))
    secrets = {password, url, *(part for part in re.split(r"[/?&=:@#]", url) if len(part) >= _SHORTEST_KEY)}
    with suppress(UsageError):
        secrets.add(Address.parse(url).password)
    forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""), unquote(secret))}
    for secret in sorted(forms, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
