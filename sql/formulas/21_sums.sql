-- The sums of a set of rows are ten numbers from which its metrics follow: n rows of weight w,
-- mean_y and mean_pred, the centred sums m2_y, m2_pred and cov, the squared error sse, and the
-- weight of the hits and of the signed rows.

-- Whether a mean lies so far from the centre, beside the spread, that the centred sum of squares
-- `m2` may be off by 1e-11 of itself. Rounding leaves a sum of n squares about 1e-16 * sqrt(n) from
-- its true value. `offset_squares` is what the mean's distance from the centre adds to that sum.
create or replace macro _is_fragile(n, offset_squares, m2) as sqrt(n) * offset_squares > 1e5 * m2;

-- Takes the columns key, y, pred and weight, and for each key a centre: centre_y and centre_pred.
-- Gives key, log_loss (null unless binary), the ten sums and is_fragile. Plain sums of distances
-- from the centre take less than half the time of var_pop and covar_pop. A centre of 0 mostly does
-- well; the keys for which it does not are fragile, and must be summed again about their means.
create or replace macro _sums_about_centres(source, is_binary) as table
    with centred_rows as (
        select
            key, y, pred, centre_y, centre_pred,
            _checked_weight(weight) as w,
            y - centre_y as dy,
            pred - centre_pred as dp
        from query_table(source)
        where _is_measurable(y, pred, is_binary) and weight is not null
    ),

    centred_totals as (
        select
            key,
            any_value(centre_y) as centre_y,
            any_value(centre_pred) as centre_pred,
            case when is_binary then sum(log_loss(y, pred)) end as loss,
            count(*) as n,
            sum(w) as weight,
            sum(w * dy) as sum_y,
            sum(w * dp) as sum_pred,
            sum(w * dy * dy) as yy,
            sum(w * dp * dp) as pp,
            sum(w * dy * dp) as yp,
            sum(w * squared_error(y, pred)) as sse,
            sum(w * _is_hit(y, pred, is_binary)::double) as hits,
            sum(w * _is_signed(y, is_binary)::double) as signed,
            case when sum(w) > 0 then sum(w) end as divisor
        from centred_rows
        group by key
    ),

    centred_shifts as (
        select *, sum_y / divisor as shift_y, sum_pred / divisor as shift_pred from centred_totals
    )

    select
        key,
        loss / n as log_loss,
        n,
        weight as w,
        centre_y + shift_y as mean_y,
        centre_pred + shift_pred as mean_pred,
        greatest(yy - sum_y * shift_y, 0) as m2_y,
        greatest(pp - sum_pred * shift_pred, 0) as m2_pred,
        coalesce(yp - sum_y * shift_pred, 0) as cov,
        sse, hits, signed,
        _is_fragile(n, sum_y * shift_y, m2_y) or _is_fragile(n, sum_pred * shift_pred, m2_pred)
            as is_fragile
    from centred_shifts;

-- Takes the columns key, y, pred and weight. Gives key, log_loss (null unless binary) and the ten
-- sums. Without a fragile key, the rows are read only once.
create or replace macro _weighted_sums_and_loss_by(source, is_binary) as table
    with sums_rows as not materialized (
        select key, y::double as y, pred::double as pred, weight from query_table(source)
    ),

    sums_about_zero as not materialized (
        select *, 0::double as centre_y, 0::double as centre_pred from sums_rows
    ),

    sums_first_pass as materialized (
        select * from _sums_about_centres('sums_about_zero', is_binary)
    ),

    sums_about_means as (
        select r.*, f.mean_y as centre_y, f.mean_pred as centre_pred
        from sums_rows as r
        inner join sums_first_pass as f on r.key is not distinct from f.key
        where f.is_fragile
    )

    select * exclude (is_fragile) from sums_first_pass
    where is_fragile is not true
    union all
    select * exclude (is_fragile) from _sums_about_centres('sums_about_means', is_binary);

-- The same without a column weight: every row counts 1.
create or replace macro _sums_and_loss_by(source, is_binary) as table
    with sums_units as not materialized (
        select key, y, pred, 1 as weight from query_table(source)
    )

    select * from _weighted_sums_and_loss_by('sums_units', is_binary);

-- Takes the columns key, y and pred. Gives key and the ten sums, one row per key.
create or replace macro sums_by(source, is_binary := false) as table
    select * exclude (log_loss) from _sums_and_loss_by(source, is_binary);

-- Takes key and the ten sums of disjoint sets of rows. Gives the same columns, one row per key.
create or replace macro merge_sums(source) as table
-- Distances are taken from a point near the pooled mean, which keeps their digits. Any such point
-- gives the same result, so keys may share one, and a hash is cheaper to join on than a key.
    with merge_centres as (
        select
            hash(key) as bucket,
            sum(w * mean_y) / sum(w) as centre_y,
            sum(w * mean_pred) / sum(w) as centre_pred
        from query_table(source)
        where w > 0
        group by hash(key)
    ),

    -- A part without weight has no mean, and adds nothing but its n.
    merge_distances as (
        select
            p.*, c.centre_y, c.centre_pred,
            case when p.w > 0 then p.mean_y - c.centre_y end as dy,
            case when p.w > 0 then p.mean_pred - c.centre_pred end as dp
        from query_table(source) as p
        left join merge_centres as c on hash(p.key) = c.bucket
    ),

    merge_totals as (
        select
            key,
            sum(n)::bigint as n,
            sum(w) as weight,
            any_value(centre_y) as centre_y,
            any_value(centre_pred) as centre_pred,
            sum(w * dy) / sum(w) as shift_y,
            sum(w * dp) / sum(w) as shift_pred,
            sum(m2_y + w * dy * dy) as yy,
            sum(m2_pred + w * dp * dp) as pp,
            sum(cov + w * dy * dp) as yp,
            sum(sse) as sse,
            sum(hits) as hits,
            sum(signed) as signed
        from merge_distances
        group by key
    )

    select
        key, n,
        weight as w,
        centre_y + shift_y as mean_y,
        centre_pred + shift_pred as mean_pred,
        greatest(yy - weight * shift_y * shift_y, 0) as m2_y,
        greatest(pp - weight * shift_pred * shift_pred, 0) as m2_pred,
        coalesce(yp - weight * shift_y * shift_pred, 0) as cov,
        sse, hits, signed
    from merge_totals;

-- Takes the columns key, y, pred and weight. Gives key and the ten sums, one row per key.
create or replace macro weighted_sums_by(source, is_binary := false) as table
    select * exclude (log_loss) from _weighted_sums_and_loss_by(source, is_binary);

comment on macro table sums_by is
'Sufficient statistics of the metrics. Takes key, y, pred. Gives key, n, w, mean_y, mean_pred,
m2_y, m2_pred, cov, sse, hits, signed.';
comment on macro table weighted_sums_by is 'sums_by for a table that also has a column weight.';
comment on macro table merge_sums is
'Adds up the sums of disjoint sets of rows. Takes the columns of sums_by.
Gives the same, one row per key.';
