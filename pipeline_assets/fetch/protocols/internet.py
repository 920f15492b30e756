"""What the web and mail have in common: whose certificates are believed, and how a time is written."""

import os
import ssl
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import certifi


def verifying_context() -> ssl.SSLContext:
    """The system's authorities, or those in `SSL_CERT_FILE`. Some builds of Python find none, and get Mozilla's."""
    context = ssl.create_default_context()
    if not (context.cert_store_stats()["x509_ca"] or os.environ.get("SSL_CERT_FILE")):
        context.load_verify_locations(certifi.where())
    return context


def moment(text: str | None) -> float | None:
    """None unless it is a time. One with no zone is in UTC."""
    with suppress(ValueError, OverflowError):
        read = parsedate_to_datetime(text or "")
        return read.replace(tzinfo=read.tzinfo or UTC).astimezone(UTC).timestamp()
    return None
