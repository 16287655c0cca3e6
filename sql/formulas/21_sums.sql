-- The sums of a set of rows are ten numbers from which its metrics follow: n rows of weight w,
-- mean_y and mean_pred, the centred sums m2_y, m2_pred and cov, the squared error sse, and the
-- weight of the hits and of the signed rows.

-- Takes the columns y and pred. Gives the rows that have both, as doubles, with all other columns.
create or replace macro _measurable_rows(source, is_binary) as table
    select * replace (y::double as y, pred::double as pred)
    from query_table(source)
    where
        case
            when _is_scored(y, pred) then _is_measurable(y::double, pred::double, is_binary)
            else false
        end;

-- Whether the mean so dwarfs the spread that a variance from plain sums may be off by 1e-11 of
-- itself. Rounding leaves a sum of n squares about 1e-16 * sqrt(n) from its true value.
create or replace macro _is_fragile(n, mean, variance) as
n > 1 and sqrt(n) * mean * mean > 1e5 * variance;

-- Takes the columns key, y and pred. Gives key, log_loss (null unless binary) and the ten sums.
create or replace macro _sums_and_loss_by(source, is_binary) as table
-- Plain sums take less than half the time of var_pop and covar_pop, and mostly do as well.
    with sums_first_pass as (
        select
            key,
            case when is_binary then avg(log_loss(y, pred)) end as log_loss,
            count(*) as n,
            sum(y) / count(*) as mean_y,
            sum(pred) / count(*) as mean_pred,
            sum(y * y) / count(*) - pow(sum(y) / count(*), 2) as yy,
            sum(pred * pred) / count(*) - pow(sum(pred) / count(*), 2) as pp,
            sum(y * pred) / count(*) - sum(y) / count(*) * (sum(pred) / count(*)) as yp,
            sum(squared_error(y, pred)) as sse,
            count_if(_is_hit(y, pred, is_binary))::double as hits,
            count_if(_is_signed(y, is_binary))::double as signed
        from _measurable_rows(source, is_binary)
        group by key
    ),

    -- Fragile keys are summed again about their means. Without any, the rows are not read again.
    sums_second_pass as (
        select
            f.key,
            avg(r.y::double - f.mean_y) as shift_y,
            avg(r.pred::double - f.mean_pred) as shift_pred,
            var_pop(r.y::double - f.mean_y) as yy,
            var_pop(r.pred::double - f.mean_pred) as pp,
            covar_pop(r.y::double - f.mean_y, r.pred::double - f.mean_pred) as yp
        from query_table(source) as r
        inner join sums_first_pass as f on r.key is not distinct from f.key
        where
            (_is_fragile(f.n, f.mean_y, f.yy) or _is_fragile(f.n, f.mean_pred, f.pp))
            and _is_scored(r.y, r.pred)
        group by f.key
    )

    select
        f.key, f.log_loss, f.n,
        f.n::double as w,
        f.mean_y + coalesce(s.shift_y, 0) as mean_y,
        f.mean_pred + coalesce(s.shift_pred, 0) as mean_pred,
        coalesce(s.yy, f.yy) * f.n as m2_y,
        coalesce(s.pp, f.pp) * f.n as m2_pred,
        coalesce(s.yp, f.yp) * f.n as cov,
        f.sse, f.hits, f.signed
    from sums_first_pass as f
    left join sums_second_pass as s on f.key is not distinct from s.key;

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
-- Each row is a part of its own, and the merge does the weighting.
    with weighted_rows as not materialized (
        select
            key,
            1 as n,
            _checked_weight(weight) as w,
            y as mean_y,
            pred as mean_pred,
            0 as m2_y,
            0 as m2_pred,
            0 as cov,
            weight::double * squared_error(y, pred) as sse,
            case when _is_hit(y, pred, is_binary) then weight::double else 0 end as hits,
            case when _is_signed(y, is_binary) then weight::double else 0 end as signed
        from _measurable_rows(source, is_binary)
        where weight is not null
    )

    select * from merge_sums('weighted_rows');

comment on macro table sums_by is
'Sufficient statistics of the metrics. Takes key, y, pred. Gives key, n, w, mean_y, mean_pred,
m2_y, m2_pred, cov, sse, hits, signed.';
comment on macro table weighted_sums_by is 'sums_by for a table that also has a column weight.';
comment on macro table merge_sums is
'Adds up the sums of disjoint sets of rows. Takes the columns of sums_by.
Gives the same, one row per key.';
