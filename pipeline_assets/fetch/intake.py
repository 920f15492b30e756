"""One fetch from one source: what every protocol is given, and hands its files to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.sources import Address, Source
from pipeline_assets.fetch.content import content_digest
from pipeline_assets.fetch.faults import paced
from pipeline_assets.fetch.health import feed_of
from pipeline_assets.fetch.landing import land, size_limit
from pipeline_assets.fetch.memory import Memory, PassedOver
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.readers.limits import MEGABYTE
from pipeline_assets.storage.seen_files import sha256_of


@dataclass(repr=False)
class Intake:
    """It lasts over all of a fetch's attempts."""

    context: BusinessContext
    source: Source
    address: Address
    """With its password."""
    memory: Memory
    is_unwanted: Callable[[str], bool]
    """Whether the file with this SHA-256 was erased or forgotten."""
    log: Logger
    progress: Progress
    landed: list[str] = field(default_factory=list)
    downloaded: set[str] = field(default_factory=set)
    """The origins of the downloads that were complete."""
    failures: dict[str, str] = field(default_factory=dict)
    """Of single files, by their names. The others are still fetched."""
    interrupted: set[str] = field(default_factory=set)
    """The next attempt takes these last, so that one bad file holds up no other."""
    unfinished: set[str] = field(default_factory=set)
    passed_over: list[PassedOver] = field(default_factory=list)
    """All that the source has now, the latest last."""
    newly_passed_over: list[PassedOver] = field(default_factory=list)

    def size_limit(self, name: str) -> int:
        return size_limit(name, self.source.max_mb and self.source.max_mb * MEGABYTE)

    def origin(self, path: str, within: str = "") -> str:
        """Of a secret address, only the part of the path that is `within` it may be told."""
        return f"{self.source.label} {within}".strip() if self.source.url_env else self.address.shown(path)

    def take(
        self,
        path: Sequence[str],
        chunks: Iterable[bytes],
        origin: str,
        modified: float | None,
        is_known: Callable[[str], bool],
        check: Callable[[Path], object] = no_op,
    ) -> str:
        """Lands a download at `path` in the source's folder, unless its digest `is_known`. Gives that digest."""
        digests = []

        def is_wanted(download: Path) -> bool:
            check(download)
            digests.append(content_digest(download, sha256 := sha256_of(download)))
            return not (is_known(digests[0]) or self.is_unwanted(sha256))

        landed = land(
            self.context,
            feed_of(self.context, self.source),
            path[-1],
            paced(chunks, self.source.timeout_seconds),
            origin,
            folders=[self.source.folder, *path[:-1]],
            modified_ns=None if modified is None else int(modified * 1e9),
            most_bytes=self.size_limit(path[-1]),
            is_wanted=is_wanted,
        )
        self.downloaded.add(origin)
        self.landed += [landed.source_file] * landed.is_new
        return digests[0]
