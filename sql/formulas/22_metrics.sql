-- A centred sum of squares, or null where the values never varied. Rounding in the mean leaves a
-- constant with a spread of a few units in its last place, which is none.
create or replace macro _variation(m2, mean, weight) as
case when m2 > weight * (1e-14 * mean) * (1e-14 * mean) then m2 end;

-- Takes the ten sums. Gives all other columns, then n, r2, ic, hit_rate, mse and rmse, each null
-- where it is undefined.
create or replace macro from_sums(source) as table
    select
        * exclude (n, w, mean_y, mean_pred, m2_y, m2_pred, cov, sse, hits, signed),
        n,
        1 - sse / _variation(m2_y, mean_y, w) as r2,
        cov / sqrt(_variation(m2_y, mean_y, w)) / sqrt(_variation(m2_pred, mean_pred, w)) as ic,
        hits / nullif(signed, 0) as hit_rate,
        sse / nullif(w, 0) as mse,
        sqrt(mse) as rmse
    from query_table(source);

-- Takes the columns key, y and pred. Gives key, n, r2, ic, hit_rate, log_loss (null unless binary)
-- and mse, one row per key.
create or replace macro metrics_by(source, is_binary := false) as table
    with metrics_sums as (
        select * from _sums_and_loss_by(source, is_binary)
    )

    select key, n, r2, ic, hit_rate, log_loss, mse from from_sums('metrics_sums');

comment on macro table from_sums is
'Metrics from sums. Takes the columns of sums_by. Gives key, n, r2, ic, hit_rate, mse, rmse.';
comment on macro table metrics_by is
'Takes key, y, pred. Gives key, n, r2, ic, hit_rate, log_loss (null unless is_binary), mse.';
