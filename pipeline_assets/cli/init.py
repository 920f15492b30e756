"""Commands that write a home's first files: `init`, `new` and `dictionary`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline_assets.cli.options import project
from pipeline_assets.home import Home, write_text


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", file_okay=False, help="If not the current home.")
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Add synthetic files for the four businesses.")] = False,
) -> None:
    """Make a home, with commented settings. Nothing that is there is overwritten."""
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.scaffold.init import make_home

    home = Home(folder.resolve()) if folder else Home.from_environment()
    make_home(home, sample)
    say(f"Made a home in {home.root}" + (", with synthetic samples" if sample else "") + ".")
    steps = [] if home == Home.from_environment() else [f"cd {folder}"]
    steps += [] if sample else ["put files in materials/<business>/<feed>/"]
    say(f"Next: {', then '.join([*steps, '`context run` or `context ui`'])}.")


def new(
    name: Annotated[str, typer.Argument(help="The new business's name, such as bakery.")],
    sample: Annotated[Path, typer.Option("--from", exists=True, dir_okay=False, help="One of its exports.")],
) -> None:
    """Start a business of your own from a sample file."""
    from pipeline_assets.cli.terminal import say, warn
    from pipeline_assets.scaffold.new import start_business

    home = project().home
    started = start_business(home, name, sample)
    for path in started.files:
        say(f"Wrote {path.relative_to(home.root)}")
    for remark in started.remarks:
        warn(remark)
    say(f"Read business.py over, then `pipeline run {name}` or `pipeline ui`.")


def dictionary() -> None:
    """Write schema.md and field-mapping.md in materials/, from the declarations."""
    from pipeline_assets.runner.dictionary import dictionary_pages

    current = project()
    for name, text in dictionary_pages(current.contexts()).items():
        write_text(current.home.materials / name, text)
        print(f"Wrote materials/{name}")
