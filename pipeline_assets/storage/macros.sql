-- What every business's SQL may call.

create or replace macro name_key(name) as lower(regexp_replace(name, '[\s\pZ\x{200b}]+', '', 'g'));

-- Takes histogram(name). On a tie, mixed case wins over ALL CAPITALS and no capitals.
create or replace macro usual_spelling(counts) as regexp_replace(
    list_min([
        (-entry.value::bigint, entry.key in (upper(entry.key), lower(entry.key)), entry.key) for entry in map_entries(counts)
    ])[3],
    '\s+', ' ', 'g'
);

-- Takes histogram(value). On a tie, the least value wins.
create or replace macro commonest(counts) as list_min([(-entry.value::bigint, entry.key) for entry in map_entries(counts)])[2];

-- "1 record", "1,200 records".
create or replace macro counted(number, noun, plural := null) as
    format('{:,} {}', number::bigint, if(number = 1, noun, coalesce(plural, noun || 's')));

-- The same as DuckDB 2's own. A view that calls it can then be read by DuckDB 1.5, which has no function of this name.
create or replace macro "if"(condition, if_true, if_false) as case when condition then if_true else if_false end;
