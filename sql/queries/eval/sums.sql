with pairs as (
    select key, y, pred from _slot_rows($source, $n_slots)
)

select key.*, * exclude (key) from sums_by('pairs', $binary);
