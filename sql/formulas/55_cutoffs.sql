-- Takes key, score and weight. Gives key, cell (see _score_cell) and stand_in. All loans between
-- two neighbouring cut-offs share one fate, so one score can stand in for them and spare their
-- sort. It is null for a cell in which a cut-off may fall.
create or replace macro _stand_ins(source, approval) as table
    with stand_in_cells as (
        select key, _score_cell(score) as cell, min(score) as score_low, fsum(weight) as weight
        from query_table(source)
        group by key, cell
    ),

    stand_in_spans as (
        select
            *,
            sum(weight) over (partition by key) as total,
            sum(weight) over (partition by key order by cell) / total as upto,
            len(list_filter(approval, lambda share: share < upto - weight / total - 1e-9))
                as cuts_before,
            len(list_filter(approval, lambda share: share < upto + 1e-9)) as cuts_upto
        from stand_in_cells
    )

    select
        key, cell,
        case
            when cuts_before = cuts_upto
                then min(score_low) over (partition by key, cuts_before, cuts_upto)
        end as stand_in
    from stand_in_spans;

-- The part that is approved of loans that tie on their score and weigh `tied` together, when `room`
-- is left for them. `slack` is rounding: 55% of 100 loans must not reach into the 56th.
create or replace macro _approved_part(room, tied, slack) as
case when room <= slack then 0 when room >= tied - slack then 1 else room / tied end;

-- Takes key, y, score_a, score_b and weight, with nothing missing, and exposure and loss, which may
-- be null. A higher score is riskier. Approves each share in the list `approval`, safest first, and
-- gives the columns of compare_cutoffs_by. If weighted, that share and the default rates are by
-- weight, and a key with no weight has no rows; the counts still count loans.
create or replace macro _compare_cutoffs_by(source, approval, weighted) as table
    with cutoff_loans as not materialized (
        select * replace (_mass(weight, weighted) as weight) from query_table(source)
    ),

    cutoff_by_a as (select key, score_a as score, weight from cutoff_loans),

    cutoff_by_b as (select key, score_b as score, weight from cutoff_loans),

    cutoff_groups as (
        select
            r.key,
            coalesce(a.stand_in, r.score_a) as score_a,
            coalesce(b.stand_in, r.score_b) as score_b,
            count(*) as n,
            sum(r.y) as n_defaults,
            fsum(r.weight) as weight,
            fsum(r.weight * r.y) as defaults,
            fsum(r.exposure) as exposure,
            fsum(r.loss) as loss
        from cutoff_loans as r
        inner join _stand_ins('cutoff_by_a', approval::double[]) as a
            on r.key is not distinct from a.key and _score_cell(r.score_a) = a.cell
        inner join _stand_ins('cutoff_by_b', approval::double[]) as b
            on r.key is not distinct from b.key and _score_cell(r.score_b) = b.cell
        group by all
    ),

    cutoff_places as (
        select
            *,
            sum(weight) over (partition by key) as total,
            sum(weight) over (partition by key, score_a) as tied_a,
            sum(weight) over (partition by key, score_b) as tied_b,
            sum(weight) over (partition by key order by score_a) - tied_a as earlier_a,
            sum(weight) over (partition by key order by score_b) - tied_b as earlier_b
        from cutoff_groups
    ),

    cutoff_shares as (
        select distinct
            case
                when s.share > 0 and s.share <= 1 then s.share
                else error('each approval must be a share above 0 and at most 1, such as 0.8')
            end as share
        from unnest(approval::double[]) as s (share)
    ),

    cutoff_parts as (
        select
            p.*, s.share,
            _approved_part(s.share * p.total - p.earlier_a, p.tied_a, 1e-12 * p.total) as part_a,
            _approved_part(s.share * p.total - p.earlier_b, p.tied_b, 1e-12 * p.total) as part_b,
            -- Weights that are summed in another order must not swap a sliver of a loan.
            case when part_a > part_b + 1e-9 then part_a - part_b else 0 end as part_in,
            case when part_b > part_a + 1e-9 then part_b - part_a else 0 end as part_out
        from cutoff_places as p
        cross join cutoff_shares as s
        where p.total > 0
    )

    select
        key,
        share as "approval", -- noqa: RF06
        max(case when part_a > 0 then score_a end) as cutoff_a,
        max(case when part_b > 0 then score_b end) as cutoff_b,
        fsum(part_a * n) as n_approved_a,
        fsum(part_b * n) as n_approved_b,
        fsum(part_a * n_defaults) as n_defaults_a,
        fsum(part_b * n_defaults) as n_defaults_b,
        fsum(part_a * defaults) / fsum(part_a * weight) as default_rate_a,
        fsum(part_b * defaults) / fsum(part_b * weight) as default_rate_b,
        fsum(part_a * exposure) as exposure_a,
        fsum(part_b * exposure) as exposure_b,
        fsum(part_a * loss) as loss_a,
        fsum(part_b * loss) as loss_b,
        fsum((part_out - part_in) * n_defaults) as defaults_saved,
        fsum((part_out - part_in) * loss) as loss_saved,
        fsum(part_in * n) as n_swapped_in,
        fsum(part_in * defaults) / nullif(fsum(part_in * weight), 0) as default_rate_swapped_in,
        fsum(part_out * n) as n_swapped_out,
        fsum(part_out * defaults) / nullif(fsum(part_out * weight), 0) as default_rate_swapped_out
    from cutoff_parts
    group by key, share;

-- The same for one score: takes key, y, score, weight, exposure and loss, and gives the columns of
-- cutoffs_by.
create or replace macro _cutoffs_by(source, approval, weighted) as table
    with cutoff_twice as not materialized (
        select key, y, score as score_a, score as score_b, weight, exposure, loss
        from query_table(source)
    )

    select
        c.key,
        c.approval,
        c.cutoff_a as cutoff,
        c.n_approved_a as n_approved,
        c.n_defaults_a as n_defaults,
        c.default_rate_a as default_rate,
        c.exposure_a as exposure,
        c.loss_a as loss
    from _compare_cutoffs_by('cutoff_twice', approval, weighted) as c;

-- Gives all columns, with exposure and loss as doubles: null if NaN, or if the table lacks them.
create or replace macro _with_amounts(source) as table
    with amount_rows as (
        select * from query_table(source)
        union all by name
        select null::double as exposure, null::double as loss
        where false
    )

    select * replace (nullif(exposure, 'nan') as exposure, nullif(loss, 'nan') as loss)
    from amount_rows;

create or replace macro cutoffs_by(
    source, approval := [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
) as table
    with cutoff_rows as materialized (
        select key, _checked_label(y)::tinyint as y, score, 1 as weight, exposure, loss
        from _with_amounts(source)
        where _is_scored(y, score)
    )

    select * from _cutoffs_by('cutoff_rows', approval, false);

create or replace macro compare_cutoffs_by(
    source, approval := [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
) as table
    with cutoff_rows as materialized (
        select key, _checked_label(y)::tinyint as y, score_a, score_b, 1 as weight, exposure, loss
        from _with_amounts(source)
        where _is_scored(y, score_a) and _is_scored(y, score_b)
    )

    select * from _compare_cutoffs_by('cutoff_rows', approval, false);

comment on macro table cutoffs_by is
'Approves each share of the loans, lowest score first; those tied at the cut-off each in part. Takes
key, y, score and perhaps exposure and loss. Gives key, approval, cutoff (the highest score
approved), and of the approved: n_approved, n_defaults, default_rate, exposure, loss.';
comment on macro table compare_cutoffs_by is
'cutoffs_by for score_a and score_b, its columns ending in _a and _b. Adds defaults_saved and
loss_saved by a, n_swapped_in and default_rate_swapped_in (approved by a and not by b), and
n_swapped_out and default_rate_swapped_out.';
