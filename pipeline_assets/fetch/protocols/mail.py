"""The attachments in a mailbox. It is opened read-only, so that no message is marked as read."""

import imaplib
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect, MessageError
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from imap_tools import MailBox, MailBoxStartTls, MailBoxUnencrypted, MailMessage
from imap_tools.errors import MailboxFolderSelectError, MailboxLoginError
from imap_tools.mailbox import BaseMailBox

from pipeline_assets.declarations.sources import is_loopback
from pipeline_assets.errors import UsageError
from pipeline_assets.fetch.content import is_table, names_extension
from pipeline_assets.fetch.faults import Fault, PassingFault
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.landing import marked, path_in_feed
from pipeline_assets.fetch.memory import PassedOver
from pipeline_assets.fetch.protocols.internet import moment, verifying_context
from pipeline_assets.fetch.protocols.senders import is_verified, sender_of
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.readers.limits import MEGABYTE, RefusedFile

PASSING = (imaplib.IMAP4.abort,)
MAX_MESSAGE_BYTES = 100 * MEGABYTE
"""A message is read in memory."""
_PAGE = 500
_REST_OF_THE_LETTER = re.compile(r"ATT\d+\.txt", re.IGNORECASE)
"""What Exchange makes of the text below an attachment."""
_CUT_OFF = (CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect)


class _Envelope(NamedTuple):
    received: float
    uid: int
    size: int
    sender: str
    sent: float

    @property
    def label(self) -> str:
        return f"mail from {self.sender or 'no one sender'} of {_utc(self.sent):%Y-%m-%d %H:%M} UTC"


def fetch(intake: Intake) -> None:
    with _opened(intake) as mailbox:
        _MailFetch(intake, mailbox).run()


@contextmanager
def _opened(intake: Intake) -> Iterator[BaseMailBox]:
    address, folder = intake.address, intake.address.path.strip("/") or "INBOX"
    mailbox = _connected(intake)
    try:
        is_ascii = f"{address.user}{address.password}".isascii()
        try:
            (mailbox.login if is_ascii else mailbox.login_utf8)(address.user, address.password, initial_folder=None)
        except imaplib.IMAP4.abort:
            raise
        except (MailboxLoginError, imaplib.IMAP4.error) as error:
            if "[UNAVAILABLE]" in str(error):
                raise PassingFault("It can't sign anyone in just now.") from None
            raise Fault(f"It did not let {address.user} in. Many providers want an app password here.") from None
        try:
            mailbox.folder.set(folder, readonly=True)
        except MailboxFolderSelectError:
            raise Fault(f"It has no folder {folder}.") from None
        yield mailbox
        with suppress(OSError, imaplib.IMAP4.error):
            mailbox.client.logout()
    finally:
        with suppress(OSError):
            mailbox.client.shutdown()


def _connected(intake: Intake) -> BaseMailBox:
    """imap-tools accepts any certificate unless it is given a context."""
    address, seconds = intake.address, intake.source.timeout_seconds
    if address.scheme == "imaps":
        return MailBox(address.host, address.port or 993, seconds, ssl_context=verifying_context())
    if is_loopback(address.host):
        return MailBoxUnencrypted(address.host, address.port or 143, seconds)
    return MailBoxStartTls(address.host, address.port or 143, seconds, ssl_context=verifying_context())


class _MailFetch:
    def __init__(self, intake: Intake, mailbox: BaseMailBox) -> None:
        self.intake, self.mailbox, self.memory, self.source = intake, mailbox, intake.memory, intake.source
        # A UID means nothing once UIDVALIDITY changes (RFC 3501, 2.3.1.1). Other settings may want other messages.
        choice = sorted(self.source.senders), self.source.verify_senders, self.source.attachments, self.source.max_mb
        box = intake.address.shown(intake.address.path), mailbox.client.response("UIDVALIDITY")[1][-1]
        self.numbering = fingerprint(box, choice)

    def run(self) -> None:
        keys = {uid: self._key(uid) for uid in sorted(map(int, self.mailbox.uids("ALL", charset=None)))}
        new, wanted = [uid for uid, key in keys.items() if key not in self.memory], []
        for start in range(0, len(new), _PAGE):
            self.intake.progress(f"Listing mail for {self.source.feed}", start, len(new))
            envelopes = {one: self._reason_to_skip(one) for one in self._envelopes(new[start : start + _PAGE])}
            self._note({envelope: reason for envelope, reason in envelopes.items() if reason})
            wanted += [envelope for envelope, reason in envelopes.items() if not reason]
        for done, envelope in enumerate(sorted(wanted)):
            self.intake.progress(f"Fetching {self.source.feed}", done, len(wanted))
            for _, text in self._fetch([envelope.uid], "BODY.PEEK[]"):  # It may have been deleted meanwhile.
                self._note({envelope: self._take_attachments(envelope, text)})
        self.intake.passed_over = [noted for key in keys.values() if (noted := self.memory.passed_over(key))]

    def _key(self, uid: int) -> str:
        return f"{self.numbering}/{uid}"

    def _note(self, outcomes: dict[_Envelope, PassedOver | None]) -> None:
        self.memory.note({self._key(one.uid): {"passed_over": reason} for one, reason in outcomes.items()})
        self.intake.newly_passed_over += filter(None, outcomes.values())

    def _fetch(self, uids: Sequence[int], items: str) -> Iterator[tuple[bytes, bytes]]:
        """Each message, after what the server says about it. That can stand on both sides of the message's text."""
        status, parts = self.mailbox.client.uid("FETCH", ",".join(map(str, uids)), f"(UID {items})")
        if status != "OK":
            raise PassingFault("It could not give out its messages.")
        following: list[Any] = [*parts[1:], b""]
        for part, after in zip(parts, following, strict=True):
            if isinstance(part, tuple):
                yield part[0] + (after if isinstance(after, bytes) else b""), part[1]

    def _envelopes(self, uids: Sequence[int]) -> Iterator[_Envelope]:
        for about, text in self._fetch(uids, "INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER.FIELDS (FROM DATE)]"):
            head = MailMessage.from_bytes(text)
            numbers = {name: int(number) for name, number in re.findall(rb"(UID|RFC822\.SIZE) (\d+)", about)}
            arrival = re.search(rb'INTERNALDATE "([^"]+)"', about)
            received = (arrival and moment(arrival[1].decode())) or time.time()
            sent = moment(head.date_str) or received
            yield _Envelope(received, numbers[b"UID"], numbers[b"RFC822.SIZE"], sender_of(head.obj), sent)

    def _reason_to_skip(self, envelope: _Envelope) -> PassedOver | None:
        if not any(fnmatchcase(envelope.sender, sender.lower()) for sender in self.source.senders):
            return PassedOver(f"{envelope.label}, who is not among its senders")
        if envelope.size > MAX_MESSAGE_BYTES:
            return _withheld(envelope, f"It is over the limit of {MAX_MESSAGE_BYTES // MEGABYTE} MB.")
        return None

    def _take_attachments(self, envelope: _Envelope, text: bytes) -> PassedOver | None:
        try:
            message = MailMessage.from_bytes(text)
            tables = self._tables(message)
        except (MessageError, ValueError, RecursionError):  # It must not hold up the mail that follows it.
            return _withheld(envelope, "It is malformed. Ask for it again.")
        if not tables:
            return PassedOver(f"{envelope.label}, which has no table attached")
        if self.source.verify_senders and not is_verified(message.obj):
            return _withheld(
                envelope, "It may be forged: the mail server recorded no pass of DMARC, DKIM or SPF for it."
            )
        if any(isinstance(defect, _CUT_OFF) for part in message.obj.walk() for defect in part.defects):
            return _withheld(envelope, "It is cut off. Ask for it again.")
        counts, refusals = Counter[str](), []
        for name, content in tables:
            counts[name.casefold()] += 1
            name = marked(name, f"({count})") if (count := counts[name.casefold()]) > 1 else name
            try:
                self._take(envelope, fingerprint(str(message.obj["Message-ID"]), message.date_str), name, content)
            except RefusedFile as refusal:
                refusals.append(f"{name}: {refusal}")
        return _withheld(envelope, " ".join(refusals)) if refusals else None

    def _tables(self, message: MailMessage) -> list[tuple[str, bytes]]:
        """A PDF beside a table is its printed copy or its cover letter. By itself, it is what was meant."""
        pattern, files = self.source.attachments.casefold(), []
        for attachment in message.attachments:
            with suppress(UsageError):  # It has no name, or that of a hidden file.
                name = path_in_feed(re.sub(r"[\r\n]", "", attachment.filename))
                if fnmatchcase(name.casefold(), pattern) and not _REST_OF_THE_LETTER.fullmatch(name):
                    files.append((name, attachment.payload))
        tables = [file for file in files if names_extension(pattern) or is_table(file[0], partial(bytes, file[1]))]
        may_be_prose = all(name.lower().endswith(".txt") for name, _ in tables)
        pdfs = [file for file in files if file[0].lower().endswith(".pdf") and file not in tables]
        return tables + pdfs * may_be_prose

    def _take(self, envelope: _Envelope, identity: str, name: str, content: bytes) -> None:
        """An attachment is known by its message and its bytes, whatever number the message has now."""
        if not content:
            raise RefusedFile("It is empty.")
        place = fingerprint("place", envelope.sender, name.casefold())
        latest = self.memory.recall(place, "received") or 0
        # An old message that is moved here must not become the latest version.
        saved_as = marked(name, f"{_utc(envelope.received):%Y-%m-%d %H%M}") if envelope.received < latest else name
        digest = self.intake.take(
            [envelope.sender, saved_as],
            [content],
            f"{envelope.label}, as {name}",
            envelope.received,
            is_known=lambda digest: fingerprint(identity, place, digest) in self.memory,
        )
        self.memory.note(
            {fingerprint(identity, place, digest): {}, place: {"received": max(latest, envelope.received)}}
        )


def _withheld(envelope: _Envelope, why: str) -> PassedOver:
    return PassedOver(f"the {envelope.label}. {why}", is_warning=True)


def _utc(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
