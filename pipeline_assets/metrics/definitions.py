"""Reading `metrics.yml`, in MetricFlow's own form or with dbt's short forms, as MetricFlow's documents."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import read_source

Entry = dict[str, Any]
_LISTS = {"semantic_models": "semantic_model", "metrics": "metric", "saved_queries": "saved_query"}
_TRUTHS = {"true": True, "false": False}
_REF = re.compile(r"""(?:\{\{\s*)?ref\(\s*['"](\w+)['"]\s*\)(?:\s*\}\})?|(\w+)""")


class _Loader(yaml.SafeLoader):
    """`no` is a column's name, as in YAML 1.2."""


_Loader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: _TRUTHS.get(node.value.lower(), node.value))


def read_documents(file: Path) -> list[Entry]:
    try:
        documents = [document for document in yaml.load_all(read_source(file), _Loader) if document is not None]
    except yaml.YAMLError as error:
        raise UsageError(f"In {file}: {' '.join(str(error).replace('<unicode string>', file.name).split())}") from None
    entries = [(kind, _in_full(file, kind, entry)) for part in documents for kind, entry in _entries(file, part)]
    _check_measures(file, [entry for _, entry in entries])
    return [{kind: entry} for kind, entry in entries]


def _check_measures(file: Path, entries: list[Entry]) -> None:
    """MetricFlow notices these too, but can't say which name is wrong."""
    known = [str(measure.get("name")) for entry in entries for measure in _dicts(entry.get("measures"))]
    for entry in entries:
        for parameters in _dicts([entry.get("type_params")]):
            measure = parameters.get("measure")
            name = measure.get("name") if isinstance(measure, dict) else measure
            if name is not None and name not in known:
                problem = f"there is no measure {name}. {suggest(str(name), known)}"
                raise UsageError(f"In {file}, {entry.get('name')}: {problem}")


def _entries(file: Path, document: object) -> Iterator[tuple[str, Entry]]:
    shape = UsageError(f"In {file}: write a list under semantic_models: and a list under metrics:, and nothing else.")
    if not isinstance(document, dict):
        raise shape
    for key, value in document.items():
        entries = (value or []) if key in _LISTS else [value] if key in _LISTS.values() else None
        if key == "version":
            continue
        if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
            raise shape
        yield from ((_LISTS.get(key, str(key)), entry) for entry in entries)


def _in_full(file: Path, kind: str, entry: Entry) -> Entry:
    if kind == "semantic_model":
        if "model" in entry:
            if not (named := _REF.fullmatch(str(entry.pop("model")).strip())):
                raise UsageError(f"In {file}, {entry.get('name')}: name its table as model: ref('fct_sales').")
            entry["node_relation"] = {"schema_name": "main", "alias": named[1] or named[2]}
        for measure in _dicts(entry.get("measures")):
            if isinstance(measure.get("expr"), int | float):
                measure["expr"] = str(measure["expr"])
    elif isinstance(parameters := entry.get("type_params"), dict):
        for side in ("numerator", "denominator"):
            if isinstance(parameters.get(side), str):
                parameters[side] = {"name": parameters[side]}
        if isinstance(inputs := parameters.get("metrics"), list):
            parameters["metrics"] = [{"name": one} if isinstance(one, str) else one for one in inputs]
        sides = _dicts([parameters.get("numerator"), parameters.get("denominator")])
        if _repeated(sides):  # MetricFlow would divide one by itself.
            sides[0]["alias"] = f"{sides[0].get('name')}_numerator"
        if name := _repeated(_dicts(parameters.get("metrics"))):
            raise UsageError(f"In {file}, {entry.get('name')}: it reads {name} twice. Give one of them an alias.")
        if entry.get("type") == "cumulative":
            for measure in (one for one in _dicts([parameters.get("measure")]) if one.get("filter")):
                # MetricFlow would ignore it there.
                filters = (entry.get("filter") or [], measure.pop("filter"))
                entry["filter"] = [one for some in filters for one in (some if isinstance(some, list) else [some])]
            # MetricFlow would give a month the total of its first day.
            for cumulative in _dicts([parameters.setdefault("cumulative_type_params", {})]):
                cumulative.setdefault("period_agg", "last")
    return entry


def _repeated(inputs: list[Entry]) -> str:
    names = [str(one.get("alias") or one.get("name")) for one in inputs]
    return next((name for name in names if names.count(name) > 1), "")


def _dicts(items: object) -> list[Entry]:
    """Anything of another shape is left for MetricFlow to complain of."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
