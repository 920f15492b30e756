-- What format 3 adds to format 2. The history is stored data, like the rest of schema `ledger`.

alter table ledger.files add column proof varchar;
alter table ledger.files add column proof_detail varchar;
alter table ledger.files add column proved_with varchar;
alter table state.sheets add column proved_negative varchar default '';

create table ledger.runs (
    run integer,
    published_at timestamp,
    started_by varchar,
    outcome varchar,
    file_ids bigint[],
    tables varchar[]
);
-- Each metric's value for each day, as it was last published.
create table ledger.figures (figure varchar, day date, value decimal(38, 10));
create table ledger.restatements (
    run integer,
    day date,
    figure varchar,
    before decimal(38, 10),
    after decimal(38, 10),
    cause varchar
);

-- What Dagster shows of each table's last build. It can be rebuilt.
create table state.details (name varchar, details varchar);
