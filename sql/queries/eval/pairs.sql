-- The long form, in which one scan and one set of aggregates serve all slots. It is a view because
-- a macro that reads a CTE twice would have DuckDB copy all of its rows first.
create or replace temp view eval_pairs as
with long_form as (
    select *, unnest([{places}]) as slot, unnest([{targets}]) as y, unnest([{preds}]) as pred
    from {source}
)

select struct_pack({keys}) as key, pred as score, {figures} from long_form;
