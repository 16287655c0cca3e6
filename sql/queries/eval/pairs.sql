-- The long form, in which one scan and one set of aggregates serve all slots. The cross join passes
-- each batch of rows on once per slot, uncopied, which halves the time that unnesting would take.
-- It is a view because a macro that reads a CTE twice would have DuckDB copy all of its rows first.
create or replace temp view eval_pairs as
with long_form as (
    select *, case slot {targets} end as y, case slot {preds} end as pred  -- noqa: PRS
    from {source}
    cross join range({n_slots}) as slots (slot)  -- noqa: AL05
)

select struct_pack({keys}) as key, pred as score, {figures} from long_form;
