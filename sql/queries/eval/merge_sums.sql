-- The constant makes a key even where there are no key columns.
with marked as (
    select *, true as whole from eval_rows
),

parts as not materialized (
    select *, struct_pack(*columns('^(whole$|key_)')) as key from marked
)

select key.*, * exclude (key) from merge_sums('parts');
