-- The constant keeps the key from being empty.
with parts as not materialized (
    select *, struct_pack(*columns('^key_'), whole := true) as key from eval_rows
)

select key.* exclude (whole), * exclude (key) from merge_sums('parts');
