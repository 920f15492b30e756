"""The data dictionary, written from the declarations. `make docs` puts it in materials/."""

from collections.abc import Iterator, Sequence

from pipeline_assets.declarations.columns import Column, Day, Reference
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.engine.catalog import catalog_of, documented_columns
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.formatting import markdown_grid
from pipeline_assets.ingest.layouts import aliases_of

_NOTICE = "Generated from the declarations by `pipeline dictionary`. Change those, not this page."
_PRIVACY = (
    "Privacy classes: `business` is not about a person; `name` is a name that is stored as written; "
    "`masked` is stored only as a keyed hash; `not stored` never reaches the warehouse."
)


def dictionary_pages(contexts: Sequence[BusinessContext]) -> dict[str, str]:
    schema = ["# Tables", _NOTICE, _PRIVACY, *(part for context in contexts for part in _schema(context))]
    mapping = ["# From files to staging", _NOTICE, "Headers match whatever their case, spaces and punctuation."]
    mapping += [part for context in contexts for feed in context.business.feeds for part in _mapping(context, feed)]
    return {"schema.md": "\n\n".join(schema) + "\n", "field-mapping.md": "\n\n".join(mapping) + "\n"}


def _schema(context: BusinessContext) -> Iterator[str]:
    graph = graph_of(context)
    yield f"## {context.name}"
    for name, entry in catalog_of(graph).items():
        step, documented = graph[name], documented_columns(graph, name)
        grain = ", ".join(f"`{column}`" for column in step.table.key) or "source record"
        checks = ", ".join(f"`{check.name}`" for check in step.checks)
        yield f"### {name}\n\n{step.table.description}\n\nOne row per {grain}. Checks: {checks}."
        rows = []
        for column_name, kind in entry.schema.items():
            column = documented.get(column_name, Column("undocumented"))
            is_checked = column in step.table.columns and not name.startswith("raw_")
            values = _values(step.feed, column) if is_checked else ""
            rows.append([f"`{column_name}`", kind, column.unit, values, column.privacy, column.description])
        yield markdown_grid(["Column", "Type", "Unit", "Range", "Privacy", "Description"], rows)


def _mapping(context: BusinessContext, feed: Feed) -> Iterator[str]:
    key = f"Key: {', '.join(f'`{name}`' for name in feed.key)}." if feed.key else "It has no key."
    yield f"## {context.path_of(feed)}\n\nStaged in `stg_{feed.suffix}`. {key}"
    rows = [
        [
            ", ".join(
                f"`{header}`" + (f" (x {factor})" if factor != 1 else "")
                for header, factor in aliases_of(column).items()
            ),
            f"`{column.name}`" if column in feed.stored else "",
            "may be absent" if column.may_be_absent else "required" if column.required else "may be empty",
            _values(feed, column),
            ", ".join(f"{value} for {synonym}" for synonym, value in getattr(column, "synonyms", {}).items()),
            column.privacy,
            column.description,
        ]
        for column in feed.columns
        if not column.derive
    ]
    yield markdown_grid(["Header", "Staged as", "Presence", "Values", "Recoded", "Privacy", "Description"], rows)


def _values(feed: Feed | None, column: Column) -> str:
    own = (
        [column.expected]
        if column.allowed or (feed and isinstance(column, Day | Reference) and not column.derive)
        else []
    )
    return "; ".join(own + [rule.expected for rule in (feed.rules if feed else ()) if rule.column == column.name])
