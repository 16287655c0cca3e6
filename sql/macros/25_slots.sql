-- The long form in which pamir_sql.eval scores all slots in one scan. Takes the columns y_0, y_1...
-- and pred_0, pred_1..., and any named key_*. Gives every column once for each slot, with its y, its
-- pred, and a key that packs the key_* columns and the slot's number.
create or replace macro _slot_rows(source, n_slots) as table
select *, struct_pack(*columns('^(slot$|key_)')) as key
from (
    select
        *,
        unnest(range(n_slots)) as slot,
        unnest(list_value(*columns('^y_'))) as y,
        unnest(list_value(*columns('^pred_'))) as pred
    from query_table(source)
);
