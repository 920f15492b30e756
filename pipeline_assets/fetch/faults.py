"""What goes wrong with a source, and which of it may pass."""

import errno
import socket
import ssl
import time
from collections.abc import Iterable, Iterator

from pipeline_assets.errors import PipelineError

_SLOWEST_BYTES_A_SECOND = 1_000
_NETWORK_ERRORS = (ConnectionError, TimeoutError, EOFError, socket.gaierror, ssl.SSLError)
_NETWORK_ERRNOS = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ESTALE)


class Fault(PipelineError):
    """Trying again at once would not help."""


class PassingFault(Fault):
    def __init__(self, message: str, seconds_to_wait: float = 0) -> None:
        super().__init__(message)
        self.seconds_to_wait = seconds_to_wait


class StillBeingWritten(Exception):
    """The file waits for the next fetch, and the source has not failed."""


def fault_of(error: Exception, passing: tuple[type[Exception], ...] = ()) -> Fault:
    """Any library's error, in a sentence. `passing` are those by which it reports a lost connection."""
    if isinstance(error, PipelineError):
        return error if isinstance(error, Fault) else Fault(str(error))
    causes = list(_causes(error))
    if untrusted := next((cause for cause in causes if isinstance(cause, ssl.SSLCertVerificationError)), None):
        return Fault(
            f"Its certificate is not trusted: {untrusted.verify_message.rstrip('.')}. "
            "For an authority of your own, name its certificate in SSL_CERT_FILE."
        )
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return PassingFault("It did not answer in time.")
    said = str(getattr(causes[-1], "strerror", None) or error).strip().rstrip(".") or type(error).__name__
    if isinstance(error, passing) or any(map(_is_network_error, causes)):
        return PassingFault(f"The connection failed: {said}.")
    if isinstance(error, FileNotFoundError):
        return Fault("There is no such file or folder.")
    return Fault(f"{said}.")


def paced(chunks: Iterable[bytes], timeout_seconds: float) -> Iterator[bytes]:
    """A server that trickles never trips the time limit of a single read."""
    deadline = time.monotonic() + timeout_seconds
    for chunk in chunks:
        deadline += len(chunk) / _SLOWEST_BYTES_A_SECOND
        if time.monotonic() > deadline:
            raise PassingFault("The download is too slow ever to end.")
        yield chunk


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _is_network_error(error: BaseException) -> bool:
    return isinstance(error, _NETWORK_ERRORS) or getattr(error, "errno", None) in _NETWORK_ERRNOS
