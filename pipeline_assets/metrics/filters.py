"""The conditions of `--where`, `--from` and `--to`, as MetricFlow takes them."""

from pipeline_assets.metrics.queries import TIME_GRAINS


def grain_in(dimension: str) -> str:
    last = dimension.rpartition("__")[2]
    return last if last in TIME_GRAINS else ""


def in_period(day: str) -> str:
    return f"{day} between coalesce($first, '-infinity') and coalesce($last, 'infinity')"


def is_among_given(value: str, texts: str) -> str:
    """Text is compared as a name, and the rest in its own type, in which a text that can't be read is an error."""
    as_name = f"list_contains([name_key(given) for given in {texts}], name_key({value}::varchar))"
    as_typed = f"list_contains(cast_to_type({texts}, [{value}]), {value})"
    # A cast rounds, and 1.5 must not match 2.
    unrounded = f"list_contains(try_cast({texts} as double[]), try_cast({value}::varchar as double)) is not false"
    is_text = f"regexp_matches(typeof({value}), '^(VARCHAR|ENUM)')"
    return f"case when {is_text} then {as_name} when {as_typed} then {unrounded} else false end"


def reference_to(dimension: str) -> str:
    if grain := grain_in(dimension):
        return f"{{{{ TimeDimension('{dimension.removesuffix(f'__{grain}')}', '{grain}') }}}}::date"
    return f"{{{{ Dimension('{dimension}') }}}}"
