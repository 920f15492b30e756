"""Taking a file that somebody sends."""

import shutil
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fetch.landing import chunks_of, land, path_in_feed
from pipeline_assets.ingest.file_import import read_options
from pipeline_assets.ingest.headers.matching import HeaderMatcher
from pipeline_assets.readers.archives import members
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import RefusedFile


class Receipt(NamedTuple):
    source_file: str
    sha256: str


def receive(
    context: BusinessContext, feed: Feed, name: str, content: BinaryIO, sender: str, has_folder: bool
) -> Receipt:
    sha256 = file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
    content.seek(0)
    return Receipt(
        land(context, feed, name, chunks_of(content), sender, folders=[sender] * has_folder).source_file, sha256
    )


def feeds_that_fit(context: BusinessContext, name: str, content: BinaryIO) -> list[Feed]:
    """Those that have its header, and of them, the ones that know most of its columns."""
    if len(feeds := [feed for feed in context.business.feeds if not feed.parent]) == 1:
        return feeds
    with TemporaryDirectory() as folder:
        with (path := Path(folder, path_in_feed(name))).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        content.seek(0)
        known = [_columns_known(context, feed, path) for feed in feeds]
    return [feed for feed, count in zip(feeds, known, strict=True) if count == max(known) > 0]


def _columns_known(context: BusinessContext, feed: Feed, path: Path) -> int:
    source_file = f"{context.path_of(feed)}/{path.name}"
    matcher = HeaderMatcher(feed, layout := context.layout_for(feed, source_file), source_file)
    with suppress(RefusedFile):
        inside = [member.filename for member in members(path)][:1] if path.suffix.lower() == ".zip" else []
        for sheet in read_sheets(path, matcher.score, read_options(layout, feed), *inside):
            with suppress(RefusedFile):
                return len(matcher.match(sheet.header, sheet.form == "json", sheet.name)[0].sources)
    return 0
