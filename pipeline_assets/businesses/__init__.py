"""Finding businesses: the four that ship in this folder, and the user's own in the home's `businesses/`."""

import shutil
import sys
import traceback
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from pipeline_assets.declarations.business import Business
from pipeline_assets.declarations.columns import check_name
from pipeline_assets.errors import UsageError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import Home

SHIPPED = Path(__file__).parent
_RESERVED = {
    "layouts",
    "sources",
    "monitoring",
    "running",
    "alerts",
    "main",
    "work",
    "ledger",
    "staging",
    "state",
    "temp",
    "system",
    "memory",
}


def business_folders(home: Home) -> dict[str, Path]:
    """A user's business takes the place of a shipped one with its name."""
    files = [*sorted(SHIPPED.glob("*/business.py")), *sorted(home.businesses.glob("[!._]*/business.py"))]
    for file in files:
        check_business_name(file.parent.name)
    return {file.parent.name: file.parent for file in files}


def check_business_name(name: str) -> None:
    check_name(name, "business")
    if name in _RESERVED:
        raise UsageError(f"{name} can't name a business: the word is taken. Choose another.")


def load_business(folder: Path) -> tuple[str, Business]:
    """The package that the folder is imported as, and what its `business.py` declares."""
    package, file = _package_for(folder), folder / "business.py"
    try:
        business = getattr(import_module(f"{package}.business"), "business", None)
    except SyntaxError as error:
        raise UsageError(f"In {error.filename}, line {error.lineno}: {error.msg}.") from None
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent == folder]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else file
        hint = " Import it from pipeline_assets.api." if isinstance(error, NameError) else ""
        raise UsageError(f"In {place}: {str(error).rstrip('.')}.{hint}".replace("?.", "?")) from None
    if not isinstance(business, Business):
        raise UsageError(f"{file} must declare `business = Business(...)`.")
    return package, business


def _package_for(folder: Path) -> str:
    if folder.parent == SHIPPED:
        return f"{__name__}.{folder.name}"
    # The name follows the code, so that a long-running process picks up an edit.
    package = f"own_business_{fingerprint(str(folder), [file.read_bytes() for file in sorted(folder.glob('*.py'))])}"
    if package not in sys.modules:
        # Python trusts compiled code if the file has the same size and second, which a quick edit can leave it.
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
    return package
