"""A new home."""

import json
from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.project import SHARED_SECTIONS, Project
from pipeline_assets.home import Home, write_text

SAMPLE_NOTICE = """\
# Sample files

The sample files in this folder are synthetic. `pipeline init --sample` writes them from fixed seeds; the people,
farms and figures in them are made up. Some rows are bad on purpose, to show how errors are handled.
"""
_LAYOUT = """\
# Files whose headers or formats differ from the usual. Only feed is required.
# [[layouts]]
# feed = "wind/scada"
# files = "export-*.csv"
# columns = { turbine_id = "Turbine", timestamp = "Time", power_output_kw = "P_avg" }
# constants = { farm_id = "FR-01" }
# date_format = "%d %m %Y %H:%M"
# date_order = "month-first"
# decimal = ","
# timezone = "Europe/Paris"
# stamps = "end"

# Where to fetch a feed's files from. A password goes in the environment, never here.
# [[sources]]
# feed = "mill/mill1"
# url = "sftp://mill1@example.org/exports/*.csv"
# password_env = "MILL1_PASSWORD"
"""
_PRIVATE = "/.cache/\n/.dagster/\n/.mask-key\n/access.jsonl\n/erased-*.jsonl\n/reports/\n/warehouse/\n__pycache__/\n"


def make_home(home: Home, with_samples: bool) -> None:
    contexts = Project(home).contexts()
    files = {home.settings: commented_settings(contexts), home.root / ".gitignore": _PRIVATE}
    for context in contexts:
        for feed in context.business.feeds:
            (context.materials / feed.source_folder).mkdir(parents=True, exist_ok=True)
        if with_samples and (sample := context.module("sample")):
            files |= {context.materials / name: text for name, text in sample.files()}
            files[home.materials / "README.md"] = SAMPLE_NOTICE
    for path, text in files.items():
        if not path.exists():
            write_text(path, text)


def commented_settings(contexts: list[BusinessContext]) -> str:
    """Every setting at its default, commented out."""
    parts = ["# Every setting is optional, and is shown at its default. To change one, remove its # and edit it.\n"]
    for context in contexts:
        unused = () if any(feed.partitioned for feed in context.business.feeds) else ("first_day",)
        parts.append("".join(_section(context.name, context.business.settings, unused)))
    parts += ["".join(_section(name, model, ())) for name, model in SHARED_SECTIONS.items()]
    return "\n".join([*parts, _LAYOUT])


def _section(name: str, model: type[BaseModel], unused: tuple[str, ...]) -> Iterator[str]:
    yield f"[{name}]\n"
    for setting, field in model.model_fields.items():
        if setting not in unused and field.default is not None:
            value = str(field.default) if isinstance(field.default, date) else json.dumps(field.default)
            described = (getattr(kind, "model_fields", {}).get(setting) for kind in model.__mro__[:-2])
            description = next((found.description for found in described if found and found.description), "")
            yield f"# {setting} = {value}{f'  # {description}' * bool(description)}\n"
