-- A protocol reports an AUC only from 11 rows and 3 defaults on.
create or replace macro _reportable(figure, n, n_defaults) as
case when n >= 11 and n_defaults >= 3 then figure end;

create or replace macro _status(load_error, n_failures, auc) as
case
    when load_error is not null then 'unavailable'
    when n_failures > 0 then 'failed'
    when auc is null then 'too_short'
    else 'scored'
end;

-- The three AUCs of a result. `source` has key, y, score, counts, on_arrival and is_judged, and
-- says of each key whether it `is_refresh` and `has_tail`, that is unresolved rows with a final
-- label. Without these two the second and third AUC equal the first, and are not computed again.
create or replace macro _protocol_aucs(source) as table
    with protocol_judged as (
        select key, y, score from query_table(source)
        where counts and is_judged
    ),

    protocol_arrived as (
        select key, y, score from query_table(source)
        where on_arrival and is_judged and is_refresh
    ),

    protocol_all as (
        select key, y, score from query_table(source)
        where counts and has_tail
    ),

    protocol_keys as (
        select
            key,
            count_if(counts) as n_scored,
            any_value(is_refresh) as is_refresh,
            any_value(has_tail) as has_tail
        from query_table(source)
        group by key
    )

    select
        k.key,
        k.n_scored::bigint as n_scored,
        _reportable(j.auc, j.n, j.n_defaults) as auc,
        _reportable(j.auc_se, j.n, j.n_defaults) as auc_se,
        case
            when k.is_refresh then _reportable(a.auc, a.n, a.n_defaults)
            else _reportable(j.auc, j.n, j.n_defaults)
        end as auc_arrival,
        case
            when k.has_tail then _reportable(f.auc, f.n, f.n_defaults)
            else _reportable(j.auc, j.n, j.n_defaults)
        end as auc_final
    from protocol_keys as k
    left join auc_se_by(protocol_judged) as j on k.key = j.key
    left join auc_by(protocol_arrived) as a on k.key = a.key
    left join auc_by(protocol_all) as f on k.key = f.key;

-- A stored score in the shape of a model bank's output.
create or replace macro _as_prediction(score, y) as struct_pack(
    pred_y := score, resid_y := y - score
);
