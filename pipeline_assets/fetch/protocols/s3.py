"""S3, and the stores that speak it."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from http import HTTPStatus

import botocore.exceptions
from aiobotocore.session import AioSession
from aiohttp import ClientError
from fsspec.asyn import get_loop, sync
from s3fs import S3FileSystem
from s3fs.utils import FileExpired

from pipeline_assets.declarations.sources import check_endpoint
from pipeline_assets.fetch.faults import Fault, PassingFault, StillBeingWritten
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.protocols.filesystems import FileSystem
from pipeline_assets.fetch.protocols.folders import Entry, FolderFetch

PASSING = (botocore.exceptions.ConnectionError, botocore.exceptions.HTTPClientError, ClientError)
_METADATA_SERVICES = ("iam-role", "container-role")
"""Without keys, botocore would ask these for the machine's own role."""


class _Bucket(FileSystem):
    passing = PASSING
    shows_unfinished_files = False
    chunk_bytes = 8 << 20
    tagged_by = "ETag"

    def __init__(self, files: S3FileSystem, name: str) -> None:
        super().__init__(files)
        self.name = name

    def located(self, path: str) -> str:
        return self.name + path

    def entries(self, folder: str) -> list[Entry]:
        """A bucket has no folders, so one that is missing is only empty."""
        try:
            return super().entries(folder)
        except FileNotFoundError as error:
            if isinstance(error.__cause__, botocore.exceptions.ClientError):
                raise Fault("There is no such bucket.") from None
            return []

    def chunks(self, path: str) -> Generator[bytes, None, None]:
        """Each part is asked for by the ETag of the first, so two versions are never mixed."""
        with _as_faults():
            yield from super().chunks(path)


@contextmanager
def _as_faults() -> Iterator[None]:
    """s3fs makes an `OSError` of each answer, and keeps the answer as its cause."""
    try:
        yield
    except FileExpired:
        raise StillBeingWritten from None
    except PermissionError as error:
        raise Fault(f"It refused the request. Check the keys, and what they may read. {error}") from None
    except OSError as error:
        answer = getattr(error.__cause__, "response", None) or {}
        if answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise PassingFault(f"It is busy or down: {error.strerror}") from None
        raise


def session_without_metadata() -> AioSession:
    session = AioSession()
    for provider in _METADATA_SERVICES:
        session.get_component("credential_provider").remove(provider)
    session.set_config_variable("defaults_mode", "legacy")  # Under "auto", it asks there for the region.
    return session


def fetch(intake: Intake) -> None:
    source, address, session = intake.source, intake.address, session_without_metadata()
    files = S3FileSystem(
        anon=not address.password and sync(get_loop(), session.get_credentials) is None,
        key=address.user or None,
        secret=address.password or None,
        endpoint_url=source.endpoint_url,
        session=session,
        client_kwargs={"region_name": source.region} if source.region else {},
        config_kwargs={
            "connect_timeout": source.timeout_seconds,
            "read_timeout": source.timeout_seconds,
            "retries": {"total_max_attempts": 1},
        },
        default_cache_type="none",
        use_listings_cache=False,
        skip_instance_cache=True,
    )
    files.retries = 1  # We try again ourselves, and say so.
    client = files.connect()
    try:
        check_endpoint(client.meta.endpoint_url)  # It can also come from AWS's own settings.
        with _as_faults():
            FolderFetch(intake, _Bucket(files, address.host)).run()
    finally:
        sync(get_loop(), client.close)
