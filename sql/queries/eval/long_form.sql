-- The long form, in which one scan and one set of aggregates serve all slots. The cross join passes
-- each batch of rows on once per slot, uncopied, which halves the time that unnesting would take.
select
    struct_pack({keys}) as key,
    {targets} as y,
    {preds} as pred,
    {weight} as weight,
    0::double as centre_y,
    0::double as centre_pred
from {source}
cross join range({n_slots}) as slots (slot);  -- noqa: AL05
