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
    with protocol_judged as materialized (
        select key, y, score, 1::double as weight from query_table(source)
        where counts and is_judged and y is not null
    ),

    -- The other two are ranked in one go, the final AUC under a negative key.
    protocol_others as materialized (
        select key, y, score, 1::double as weight from query_table(source)
        where on_arrival and is_judged and is_refresh and y is not null
        union all
        select -1 - key as key, y, score, 1::double as weight from query_table(source)
        where counts and has_tail and y is not null
    ),

    protocol_other_aucs as materialized (
        select key, _reportable(auc, n, n_defaults) as auc from _auc_by('protocol_others', false)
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
        case when k.is_refresh then a.auc else _reportable(j.auc, j.n, j.n_defaults) end
            as auc_arrival,
        case when k.has_tail then f.auc else _reportable(j.auc, j.n, j.n_defaults) end as auc_final
    from protocol_keys as k
    left join _ranking_by('protocol_judged', false) as j on k.key = j.key
    left join protocol_other_aucs as a on k.key = a.key
    left join protocol_other_aucs as f on -1 - k.key = f.key;

-- A stored score in the shape of a model bank's output.
create or replace macro _as_prediction(score, y) as struct_pack(
    pred_y := score, resid_y := y - score
);
