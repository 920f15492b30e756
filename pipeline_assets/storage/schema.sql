-- Format 2 of a warehouse. With format_3.sql it is today's.
-- Schema `ledger` and the Parquet files that it names are stored data: a change to them needs a migration.
-- Schemas `state`, `staging` and `main` can be rebuilt from them.

create schema ledger;

create table ledger.facts (name varchar, value varchar);

create table ledger.files (
    feed varchar,
    id bigint,
    source_file varchar,
    version integer,
    sha256 varchar,
    size_bytes bigint,
    modified_ns bigint,
    loaded_at timestamp,
    arrived_in integer,
    counted_in integer,
    read_with varchar,
    refusal varchar,
    is_forgotten boolean,
    former_names varchar[],
    date_order varchar,
    decimal varchar,
    warnings varchar[],
    status varchar,
    message varchar
);

create table ledger.sheets (
    feed varchar,
    file_id bigint,
    position integer,
    sheet_id bigint,
    name varchar,
    form varchar,
    header varchar[],
    parts struct(name varchar, last_line integer, checksum varchar)[],
    records bigint,
    set_aside bigint default 0,
    is_reshaped boolean default false,
    sources struct("column" varchar, position integer, factor double, constant varchar, "offset" double, unit varchar)[],
    unknown_columns varchar[],
    people varchar[]
);

create table ledger.watermarks (feed varchar, recorded_at timestamp, watermark date);

create table ledger.erasures (kind varchar, digest varchar, length integer, letters integer, digits integer);

create schema staging;

create schema state;

create table state.seen_files (folder varchar, name varchar, signature varchar, sha256 varchar);

create table state.tables (name varchar, definition varchar, built_from varchar, state varchar, built_at timestamp);

create table state.partitions (
    name varchar,
    first_day date,
    last_day date,
    built_from varchar,
    digest ubigint,
    rows bigint,
    measures varchar,
    changed_at timestamp
);

create table state.checks (
    "table" varchar,
    name varchar,
    level varchar,
    messages varchar[],
    count bigint,
    examples varchar,
    days date[]
);

create table state.failures ("table" varchar, message varchar, exit_status integer, failed_at timestamp);

create table state.questions (feed varchar, question varchar);

create table state.sources (name varchar, value varchar);

create table state.typed_files (feed varchar, name varchar, checksum varchar, rows bigint, sheet_ids bigint[]);

create table state.sheets (
    feed varchar,
    sheet_id bigint,
    file_id bigint,
    source_file varchar,
    version integer,
    name varchar,
    records bigint,
    staged_with varchar,
    date_order varchar,
    decimal varchar,
    date_votes bigint[],
    number_votes bigint[],
    short_dates smallint[],
    has_sides boolean,
    currencies varchar[],
    own_interval bigint,
    stamp bigint,
    days date[],
    day_rows bigint[],
    recheck_on date,
    merged_as varchar,
    merge_position integer,
    merged_with varchar[],
    ended_by bigint,
    snapshot_at timestamp
);
