-- What format 3 adds to format 2. The history is stored data, like the rest of schema `ledger`.

alter table ledger.files add column merged_before_as varchar;
update ledger.files set merged_before_as = (
    select any_value(merged_as) from state.sheets where file_id = id and merged_as <> '' and len(merged_with) = 1
);
alter table ledger.files add column stays_a_correction boolean default false;
alter table ledger.files add column proof varchar;
alter table ledger.files add column proof_detail varchar;
alter table ledger.files add column proved_with varchar;
alter table ledger.files add column origin varchar;
alter table ledger.files add column received_at timestamp;
alter table ledger.sheets add column struck integer[];
alter table ledger.sheets add column stated struct(line integer, kind varchar, text varchar, "column" varchar)[];
alter table state.sheets add column proved_negative varchar default '';
alter table state.sheets add column looks_grouped boolean default false;
alter table state.sheets add column pastes bigint[][] default [];
alter table state.sheets add column sign_counts bigint[] default [];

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
