-- DeLong's variance is that of the placements: for a default the share of non-defaults below it,
-- for a non-default the share of defaults above it. They are kept as counts until the end.

-- The rows of a class that lie below a score, ties counting one half.
create or replace macro _below(upto, tied) as upto - tied / 2;

-- An aggregate: the sample variance of `x` over the number of rows, each `x` standing for `times`.
create or replace macro _variance_of_mean(times, x) as
abs(fsum(times * x * x) / sum(times) - pow(sum(times * x) / sum(times), 2))
/ case when sum(times) > 1 then sum(times) - 1 end;

-- The AUC, from the number of pairs in which the default is scored above the non-default.
create or replace macro _auc_from_pairs(pairs, defaults, repaid) as
auc_from_ranks(pairs + defaults::double * defaults / 2, defaults, repaid);

-- An aggregate over groups of tied rows, or over single rows with class sizes of 1 and 0.
create or replace macro _delong_se(defaults, repaid, defaults_below, repaid_below) as
sqrt(
    _variance_of_mean(defaults, repaid_below) / pow(sum(repaid), 2)
    + _variance_of_mean(repaid, defaults_below) / pow(sum(defaults), 2)
);

-- Takes the columns of score_levels. Gives those of auc_se_by.
create or replace macro _auc_se_of_levels(levels) as table
    with delong_levels as (
        select
            *,
            _below(defaults_upto, defaults) as defaults_below,
            _below(repaid_upto, repaid) as repaid_below
        from query_table(levels)
    )

    select
        key,
        sum(n)::bigint as n,
        sum(n_defaults)::bigint as n_defaults,
        _auc_from_pairs(sum(defaults * repaid_below), sum(defaults), sum(repaid)) as auc,
        _delong_se(defaults, repaid, defaults_below, repaid_below) as auc_se
    from delong_levels
    group by key;

create or replace macro auc_se_by(source) as table
    with delong_source_levels as (
        select * from score_levels(source)
    )

    select * from _auc_se_of_levels('delong_source_levels');

-- An aggregate: the standard error of a mean of independent figures; null if one of them has none.
create or replace macro _se_of_mean(se) as
case when count(se) = count(*) then sqrt(sum(se * se)) / count(*) end;

create or replace macro auc_low(auc, se, z := 1.959963984540054) as
case when auc - z * se < 0 then 0 else auc - z * se end;

create or replace macro auc_high(auc, se, z := 1.959963984540054) as
case when auc + z * se > 1 then 1 else auc + z * se end;

comment on macro table auc_se_by is
'AUC with its DeLong standard error. Takes key, y, score. Gives key, n, n_defaults, auc, auc_se.';
comment on macro auc_low is 'Lower end of the interval of an AUC: 95%, or z := critical_z(alpha).';
comment on macro auc_high is 'Upper end of the interval of an AUC: 95%, or z := critical_z(alpha).';
