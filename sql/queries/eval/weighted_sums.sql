with pairs as not materialized (
    select key, y, pred, weight from _slot_rows($source, $n_slots)
)

select key.*, * exclude (key) from weighted_sums_by('pairs', $binary);
