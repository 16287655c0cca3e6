-- Takes key, y, score and weight, with nothing missing. A higher score is riskier. Gives the
-- columns of gains_by. The bins are those of _calibration_by, of about equal count, but numbered
-- from the riskiest. If weighted, all rates and shares are by weight.
create or replace macro _gains_by(source, bins, weighted) as table
    with gains_cells as (select * from _binned_sums(source, bins, null, weighted)),

    gains_bins as (
        select *, weighted_defaults as defaults, total - weighted_defaults as repaid
        from _merged_bins('gains_cells')
    ),

    gains_sums as (
        select
            * replace (row_number() over riskier as bin),
            sum(defaults) over riskier as defaults_upto,
            sum(repaid) over riskier as repaid_upto
        from gains_bins
        window riskier as (partition by key order by bin desc)
    ),

    -- Taken from the last bin, so that each curve ends at exactly 1.
    gains_totals as (
        select
            *,
            arg_max(defaults_upto, bin) over (partition by key) as all_defaults,
            arg_max(repaid_upto, bin) over (partition by key) as all_repaid
        from gains_sums
    )

    select
        key, bin, score_low, score_high, n, n_defaults,
        defaults / nullif(defaults + repaid, 0) as default_rate,
        default_rate * (all_defaults + all_repaid) / nullif(all_defaults, 0) as lift,
        (defaults_upto + repaid_upto) / nullif(all_defaults + all_repaid, 0) as cum_loans,
        defaults_upto / nullif(all_defaults, 0) as cum_defaults,
        repaid_upto / nullif(all_repaid, 0) as cum_repaid,
        cum_defaults / nullif(cum_loans, 0) as cum_lift
    from gains_totals;

create or replace macro gains_by(source, bins := 20) as table
    with gains_rows as materialized (select * from _scored_rows(source))

    select * from _gains_by('gains_rows', bins, false);

comment on macro table gains_by is
'The table behind the CAP, ROC and lift curves, riskiest bin first. Takes key, y, score. Gives key,
bin, score_low, score_high, n, n_defaults, default_rate, lift, the shares in this bin and the
riskier ones (cum_loans, cum_defaults, cum_repaid), and cum_lift.';
