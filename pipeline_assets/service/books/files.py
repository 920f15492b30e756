"""Files as they come in, and the people who may send them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pipeline_assets.decisions.grants import Grant
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.metrics.queries import as_day
from pipeline_assets.service.access import LOCAL_URL, Invitation, in_force, invite, revoke
from pipeline_assets.service.books.base import Base, Day, PathLike
from pipeline_assets.service.deciding.author import author
from pipeline_assets.service.files import add_file, feed_in, source_file_of
from pipeline_assets.service.reading import in_todays_format
from pipeline_assets.storage.snapshots import published_state

if TYPE_CHECKING:
    from pipeline_assets.service.sending.fates import Fate
    from pipeline_assets.service.sending.lines import FileContents, SourceLine
    from pipeline_assets.service.sending.receiving import Receipt


class Files(Base):
    @explained()
    def add_file(self, feed: str, file: PathLike) -> str:
        """Copies a file to a feed's folder, and gives its path as in `source_file`. The next run reads it."""
        return add_file(self.context, feed, Path(file))

    @explained()
    def feeds_for(self, name: str, content: BinaryIO) -> list[str]:
        """The folders that a file could belong in, by its header."""
        from pipeline_assets.service.sending.receiving import feeds_that_fit

        return [feed.folder for feed in feeds_that_fit(self.context, name, content)]

    @explained()
    def receive(self, feed: str, name: str, content: BinaryIO, *, in_own_folder: bool = False) -> "Receipt":
        """Like `add_file`, for an open file that somebody has sent. A sender's goes to a folder of their own."""
        from pipeline_assets.service.sending.receiving import receive

        return receive(context := self.context, feed_in(context, feed), name, content, author(self.by), in_own_folder)

    @explained()
    def fates(self, receipts: "Sequence[Receipt]") -> "list[Fate]":
        """How these files have fared."""
        from pipeline_assets.service.sending.fates import fates_of

        with published_state(context := self.context, self.log) as warehouse:
            return fates_of(warehouse, context, receipts)

    @explained()
    def files(self, folder: str = "", skip: int = 0, most: int = 50) -> "list[Fate]":
        """The same of the newest files, or of those in a folder such as `sales/North`."""
        from pipeline_assets.service.sending.fates import latest_fates

        with published_state(context := self.context, self.log) as warehouse:
            return latest_fates(warehouse, context, f"{self.business}/{folder}".rstrip("/") + "/", skip, most)

    @explained()
    def contents(self, file: str, version: int | None = None, part: int = 1) -> "FileContents":
        """A file's rows as they were read, 200 in a part. They are there while it is held, too."""
        from pipeline_assets.service.sending.lines import file_contents

        with in_todays_format(context := self.context, self.log) as warehouse:
            return file_contents(warehouse, context, source_file_of(self.home, file), version, part)

    @explained()
    def lines(
        self, place: str, *, sheet: str = "", column: str = "", version: int | None = None, day: Day = None
    ) -> "list[SourceLine]":
        """The row at a place. Of several versions or unpivoted columns that have a record there, `day` tells which."""
        from pipeline_assets.service.sending.lines import source_lines

        with in_todays_format(context := self.context, self.log) as warehouse:
            return source_lines(warehouse, context, self._place(place, sheet, version, column), as_day(day))

    @explained()
    def invite(self, name: str, *, feed: str = "", token: bool = False, url: str = LOCAL_URL) -> Invitation:
        """A link to the app, or a token for a script. With a `feed`, they may only send files to that."""
        return invite(self.context, name, feed, token, url)

    @explained()
    def revoke(self, name: str) -> None:
        revoke(self.context, name)

    @explained()
    def access(self) -> list[Grant]:
        """The links, sessions and tokens that are in force."""
        return in_force(self.context)
