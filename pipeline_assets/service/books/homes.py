"""Making a home and its businesses. These need no warehouse."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home, write_text
from pipeline_assets.ingest.discovery import stray_tables
from pipeline_assets.metrics.queries import as_list
from pipeline_assets.service.books.base import Names, PathLike
from pipeline_assets.wording import listed

if TYPE_CHECKING:
    from pipeline_assets.scaffold.interview import Prompt
    from pipeline_assets.scaffold.new import Started


class Homes:
    @staticmethod
    @explained()
    def init(home: PathLike, sample: bool = False) -> None:
        """Makes a home, and overwrites nothing."""
        from pipeline_assets.scaffold.init import make_home

        make_home(Home.at(home), sample)

    @staticmethod
    @explained()
    def new(
        home: PathLike, business: str, files: Sequence[PathLike], prompt: "Prompt | None" = None, **options: Any
    ) -> "Started":
        """Starts a business from its files, or adds a feed. `options` are those of `pipeline new`."""
        from pipeline_assets.scaffold.new import start_business

        return start_business(Home.at(home), business, list(map(Path, files)), prompt, options)

    @staticmethod
    @explained()
    def profile(
        file: PathLike,
        by: str | None = None,
        encoding: str | None = None,
        header_rows: int | None = None,
        sheets: Names = (),
    ) -> dict[str, Any]:
        from pipeline_assets.readers.sheets import ReadOptions
        from pipeline_assets.scaffold.profile.table import examine_file, profile_of

        return profile_of(examine_file(Path(file), ReadOptions(encoding, as_list(sheets), header_rows)), by)

    @staticmethod
    def businesses(home: PathLike) -> list[str]:
        """The home's own, and the four that ship."""
        return list(Project(Home.at(home)).folders)

    @staticmethod
    @explained()
    def strays(home: PathLike) -> list[str]:
        """A warning for each table file in `materials/` that is in no business's folder."""
        names = Homes.businesses(home)
        place = f"materials/<business>/<feed>/, for {listed(names, last='or')}"
        return [
            f"{file} is not loaded: it belongs in {place}." for file in stray_tables(Home.at(home).materials, names)
        ]

    @staticmethod
    @explained()
    def dictionary(home: PathLike) -> list[Path]:
        """Writes the data dictionary of all the home's businesses."""
        from pipeline_assets.service.dictionary import dictionary_pages

        project = Project(Home.at(home))
        pages = {project.home.materials / name: text for name, text in dictionary_pages(project.contexts()).items()}
        for path, text in pages.items():
            write_text(path, text)
        return list(pages)
