"""The name that a file is stored under: its path, without what was erased and without the people who are masked."""

from collections.abc import Callable, Iterable

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.ingest.pii.redaction import erased_values, names_in_paths
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.erasures import read_erasures
from pipeline_assets.storage.facts import scrubbed_people


class StoredNames:
    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.erasures = read_erasures(warehouse)
        self._context, self._feed, self._prefix = context, feed, f"{context.path_of(feed)}/"
        self._values = erased_values(self.erasures)
        key = verified_key(warehouse, context) if feed.is_private else None
        self._people = names_in_paths(key, scrubbed_people(warehouse)) if key else None

    def __bool__(self) -> bool:
        """Whether any name could differ from its path."""
        return bool(self.erasures.entries or self._people)

    def erased(self, source_file: str) -> str:
        return self._prefix + self._values(source_file.removeprefix(self._prefix))

    def masked(self, source_file: str) -> str:
        """A layout that picks the file by a person's name has that name in the clear, and must go on fitting."""
        if not self._people or not source_file.startswith(self._prefix):
            return source_file
        paths = (path := source_file.removeprefix(self._prefix)), self._people(path)
        layouts = self._context.layouts_of(self._feed)
        return source_file if any(len(set(map(one.covers, paths))) > 1 for one in layouts) else self._prefix + paths[1]

    def origin(self, text: str) -> str:
        """Where a file came from names the file, and may name its sender."""
        return self._people(self._values(text)) if self._people else self._values(text)

    def of(self, source_files: Iterable[str]) -> dict[str, str]:
        return kept_apart(sorted(source_files), lambda source_file: self.masked(self.erased(source_file)))


def kept_apart(source_files: Iterable[str], renamed: Callable[[str], str]) -> dict[str, str]:
    """Two files whose names differ only in how they write a person stay two."""
    stored: dict[str, str] = {}
    for source_file in source_files:
        name = renamed(source_file)
        while name in stored:
            folder, _, last = name.rpartition("/")
            name = f"{folder}/_{last}"
        stored[name] = source_file
    return {source_file: name for name, source_file in stored.items()}


def stored_name(warehouse: Warehouse, context: BusinessContext, source_file: str) -> str:
    """Takes either the name in the folder or the stored one."""
    for feed in context.business.feeds:
        if source_file.startswith(f"{context.path_of(feed)}/"):
            return StoredNames(warehouse, context, feed).of([source_file])[source_file]
    return source_file
