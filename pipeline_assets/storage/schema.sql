-- Format 1 of a warehouse.
-- Schema `ledger` and the Parquet files that it names are stored data: a change to them needs a migration.
-- Schemas `work` and `main` can be rebuilt from them.

create schema ledger;

create table ledger.facts (name varchar, value varchar);
insert into ledger.facts values ('format', '1');

create table ledger.files (
    feed varchar,
    source_file varchar,
    version integer,
    sha256 varchar,
    size_bytes bigint,
    modified_ns bigint,
    loaded_at timestamp,
    read_with varchar,
    refusal varchar,
    is_forgotten boolean,
    warnings varchar[],
    status varchar,
    message varchar
);

create table ledger.sheets (
    feed varchar,
    source_file varchar,
    version integer,
    position integer,
    sheet_id bigint,
    name varchar,
    form varchar,
    header varchar[],
    -- The last line in each of the sheet's Parquet files, `<sheet_id>-<position from 0>.parquet`.
    part_ends integer[],
    records bigint,
    sources struct("column" varchar, position integer, factor double, constant varchar)[],
    unknown_columns varchar[]
);

create table ledger.watermarks (feed varchar, recorded_at timestamp, watermark date);

create schema work;

create table work.seen_files (feed varchar, source_file varchar, signature varchar, sha256 varchar);

create table work.tables (name varchar, definition varchar, built_from varchar, state varchar, built_at timestamp);

create table work.days (
    name varchar,
    first_day date,
    last_day date,
    built_from varchar,
    digest ubigint,
    rows bigint,
    measures varchar,
    changed_at timestamp
);

create table work.checks (
    "table" varchar,
    name varchar,
    level varchar,
    messages varchar[],
    count bigint,
    examples varchar,
    days date[]
);

create table work.sheets (
    feed varchar,
    sheet_id bigint,
    source_file varchar,
    version integer,
    name varchar,
    rank integer,
    position integer,
    logical_file varchar,
    is_corrected boolean,
    is_saved_again boolean,
    modified_ns bigint,
    records bigint,
    staged_with varchar,
    date_order varchar,
    decimal varchar,
    date_needs bigint[],
    number_needs bigint[],
    own_interval bigint,
    stamp bigint,
    days date[],
    day_rows bigint[],
    recheck_on date
);
