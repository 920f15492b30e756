-- The disposition of each record that shares its key with another. A place orders records by file, sheet and line.
with keyed as not materialized (
    select _sheet, source_line, _rejected, _in_repeated_hour, {day} as day, row({key}) as key,
        hash({values}) as content, {key_text} as key_text
    from {records}
    where ({scope}) and {has_key}
),

contested as (
    select keyed.*, rank, logical_file, (position::bigint << 32) + source_line as place,
        if(_rejected, null, place) as good_place
    from keyed
    semi join (select key from keyed group by key having count(*) > 1) using (key)
    join {sheets} as sheets on sheet_id = _sheet
),

-- In a file, the first of equal records stands, or else the last line.
within_file as (
    select *, arg_max(content, good_place) over file as standing_content,
        if(
            min(content) filter (not _rejected) over file = max(content) filter (not _rejected) over file,
            min(good_place) over file,
            max(good_place) over file
        ) as standing_place
    from contested
    window file as (partition by key, rank)
),

succeeded as (
    select *, min(standing_place) over later_files as next_good,
        arg_min(standing_content, standing_place) over later_files as next_content,
        min(place) over later_versions as next_version
    from within_file
    window later_files as (partition by key order by rank range between 1 following and unbounded following),
        later_versions as (partition by key, logical_file order by rank range between 1 following and unbounded following)
),

validated as (
    select *,
        case
            when place = standing_place then if(next_good is not null, 'replaced', null)
            when not _rejected and content = standing_content then 'repeated'
            when least(next_good, next_version) is not null then 'closed'
            when not _rejected then 'conflict'
        end as disposition,
        case disposition
            when 'replaced' then next_good
            when 'closed' then least(next_good, next_version)
            else standing_place
        end as by_place
    from succeeded
)

select _sheet as sheet_id, source_line, day, disposition, 'same key' as way,
    later.sheet_id as by_sheet, by_place & 4294967295 as by_line,
    disposition = 'replaced' and content <> next_content as differs,
    if(disposition = 'replaced' and _in_repeated_hour, ['repeated hour'], null) as guesses,
    if(disposition = 'conflict', key_text, null) as key_text
from validated
join {sheets} as later on later.position = by_place >> 32
where disposition is not null
