-- The second half of the judge: a selection, and the scores that count under it.
--
-- An analysis takes three steps. `_judged_sets` turns runs and a selection into sets of loans, each
-- with a `key`. `_judged_rows` or `_judged_labels` gives their rows, which a formula reduces to
-- figures for each key. `_headed` puts the names back on those figures. A refusal must read a
-- materialized step, so that no other run can set it off: that is why each analysis materializes
-- its sets.

-- Takes what `_on_the_clock` takes, with dataset and a unique `place`. Gives one row for each of
-- them and each segment. The row of the segment null also stands for the whole: its `key` is the
-- `whole_key` of the others.
create or replace macro _selected(subjects, "by", period, as_of, horizon, weighted) as table
    with selection_terms as materialized (
        select
            *,
            list_transform(_as_names("by"), lambda _name: _attribute_place(attributes, _name))
                as by_places,
            -- As text, since DuckDB takes 12 months and 360 days for equal.
            coalesce(label_window::varchar, '') = coalesce(_as_interval(own_horizon)::varchar, '')
                as has_own_horizon,
            coalesce("by"::varchar, period::varchar, as_of::varchar, horizon::varchar) is null
            and not is_weighted as is_unselected
        from _on_the_clock(subjects, period::date[], as_of, horizon, weighted)
    ),

    selection_answerable as materialized (
        select * from selection_terms
        where case
            when book is null then true
            when list_count(by_places) < len(by_places)
                then _no_attribute(
                    dataset, attributes, _as_names("by")[list_position(by_places, null)]
                )
            when len(period::date[]) != 2 or period_end < (period::date[])[1]
                then error('period must be a first and a last day, in that order')
            when period is not null and not is_dated
                then error('period needs a book with time, and ' || dataset || ' has none')
            when as_of is not null and own_horizon is null
                then error('as_of needs a book with a horizon, and ' || dataset || ' has none')
            when label_window < interval 1 day and horizon is not null
                then error('horizon must be a day or longer: twelve months are 12mo')
            when not (has_own_horizon or has_default_times)
                then
                    error('horizon needs a book with outcome_time, and ' || dataset || ' has none')
            when is_weighted and not has_exposure
                then error('weighted needs a book with exposure, and ' || dataset || ' has none')
            else true
        end
    ),

    selection_wholes as (
        select
            *,
            null::ubigint as segment,
            null::struct(number double, text varchar)[] as members
        from selection_answerable
    ),

    selection_segments as (
        select * from selection_wholes
        union all by name
        select
            s.*, g.segment,
            list_transform(s.by_places, lambda _place: g.members[_place]) as members
        from selection_answerable as s
        inner join _segments('selection_answerable', "by") as g on s.book = g.book
    )

    select
        * exclude (members),
        row_number() over (order by place asc, members asc nulls last) as key,
        count(*) over (order by place) as whole_key,
        list_transform(
            range(1, len(by_places) + 1),
            lambda _i: _attribute_text(members[_i].number, members[_i].text)
        ) as by_values
    from query_table(_if_segmented("by", 'selection_segments', 'selection_wholes'));

-- One loan of one set as one number. A join on it must wait until both sides are filtered, and so
-- takes half the time of one on its parts, through which DuckDB would carry the sets' columns.
create or replace macro _slot(key, pos) as key::bigint * (1::bigint << 32) + pos;

-- Takes sets, and rows of their wholes. Moves each row to the key of its segment.
create or replace macro _in_segments(sets, whole_rows, "by") as table
    with segment_keys as (
        select _slot(s.whole_key, g.pos) as slot, s.key
        from _segment_of_loans(sets, "by") as g
        inner join query_table(sets) as s on g.book = s.book and g.segment = s.segment
    ),

    segmented_rows as (
        select r.* replace (coalesce(k.key, r.key) as key)
        from query_table(whole_rows) as r
        left join segment_keys as k on _slot(r.whole_key, r.pos) = k.slot
    )

    select * from query_table(_if_segmented("by", 'segmented_rows', whole_rows));

-- Takes sets. Gives the loans of each, scored or not, with the columns of `_loans_of`.
create or replace macro _judged_loans(sets, "by") as table
    with loan_wholes as (
        select * from query_table(sets)
        where segment is null
    ),

    whole_loans as (select * from _loans_of('loan_wholes'))

    select * from _in_segments(sets, 'whole_loans', "by");

-- Takes scores with whole_key, and the wholes. Gives the columns of `_scores_of`.
create or replace macro _with_loans(scores, wholes) as table
    select l.*, c.refit, c.train_n, c.score, c.counts, c.on_arrival
    from query_table(scores) as c
    inner join _loans_of(wholes) as l on _slot(c.whole_key, c.pos) = _slot(l.whole_key, l.pos);

-- Takes the wholes of runs. Gives the scores of each one's mode and split.
create or replace macro _counting_scores(wholes) as table
    select * from _known_scores(wholes)
    where
        _counts_in(mode, run_mode, counts, on_arrival, n_failures, row_independent)
        and (protocol != 'iid' or split = refit);

-- Takes the sets of runs. Gives those scores with the columns of `_scores_of`. A figure that needs
-- labels keeps the rows where `is_judged`.
create or replace macro _judged_rows(sets, "by") as table
    with score_wholes as (
        select * from query_table(sets)
        where segment is null
    ),

    counting_scores as (select * from _counting_scores('score_wholes')),

    whole_scores as (select * from _with_loans('counting_scores', 'score_wholes'))

    select * from _in_segments(sets, 'whole_scores', "by");

-- Those of these rows that are judged, with no more of the loan than `y` and `weight`. Most loans
-- are judged, repaid and weigh 1, so only the others need be joined, in a third of the time.
create or replace macro _judged_labels(sets, "by") as table
    with label_wholes as (
        select * from query_table(sets)
        where segment is null
    ),

    unusual_loans as (
        select whole_key, pos, is_judged, y, weight from _labelled('label_wholes')
        where not (is_judged and y = 0 and weight = 1)
    ),

    whole_labels as (
        select c.*, coalesce(l.y, 0)::tinyint as y, coalesce(l.weight, 1) as weight
        from _counting_scores('label_wholes') as c
        left join unusual_loans as l on _slot(c.whole_key, c.pos) = _slot(l.whole_key, l.pos)
        where coalesce(l.is_judged, c.pos < c.n_known)
    )

    select * from _in_segments(sets, 'whole_labels', "by");

-- Takes sets. Gives key and coverage, the share of the judged loans that have a score, for the
-- imports that may leave some out.
create or replace macro _coverage(sets, "by") as table
    with covering_sets as (
        select * from query_table(sets)
        where protocol = 'import' and (is_partial or is_stored)
    ),

    covering_wholes as (
        select * from covering_sets
        where segment is null
    )

    select l.key, count(c.pos) / count(*) as coverage
    from _judged_loans('covering_sets', "by") as l
    left join _known_scores('covering_wholes') as c
        on _slot(l.whole_key, l.pos) = _slot(c.whole_key, c.pos)
    where l.is_judged
    group by l.key;

-- Takes the column run_id. Gives the sets of each finished dataset and split of those runs.
create or replace macro _judged_sets(chosen, "by", period, as_of, horizon, weighted, mode) as table
    with judged_datasets as materialized (
        select
            e.*, x.status, x.n_failures, x.row_independent, x.auc_arrival,
            s.split::integer as split,
            row_number() over (order by e.run_id, e.dataset_place, s.split) as place
        from _evaluated as e
        inner join _results as x on e.evaluation = x.evaluation
        cross join unnest(coalesce(range(e.n_seeds), [null])) as s (split)
        where e.run_id in (select c.run_id from query_table(chosen) as c)
    ),

    judged_modes as (
        select
            *,
            case
                when mode is null or mode = run_mode then run_mode
                when mode = 'arrival' and run_mode = 'refresh' then 'arrival'
                else error(format('{} has {} scores, and none of mode {}', model, run_mode, mode))
            end as "mode" -- noqa: RF06
        from judged_datasets
    ),

    judged_selected as materialized (
        select * from _selected('judged_modes', "by", period, as_of, horizon, weighted)
    )

    select
        s.*, c.coverage,
        _data_key(is_stored, book, fingerprint) as data_key,
        -- A probability is one of default within the book's own horizon.
        coalesce(score_kind = 'probability', true) and has_own_horizon as may_be_pd,
        case
            when as_of::date < coalesce(run_known_from, book_as_of) then true
            when is_stored then false
        end as backtest
    from judged_selected as s
    left join _coverage('judged_selected', "by") as c on s.key = c.key;

-- A segment with no judged loan has no row, but a dataset with none at all keeps a row of nulls.
create or replace macro _has_a_row(n, n_filled_segments, segment) as
n is not null or (n_filled_segments = 0 and segment is null);

-- Takes sets, and figures with their key. Gives key, then what the figures are of, the figures,
-- and last a column for each of `by`: so one with a figure's name is the one that DuckDB renames.
create or replace macro _headed(sets, figures, "by") as table
    with headings as (
        select
            s.key, s.run_id, s.model, s.dataset, s.split, s.mode, s.coverage, s.backtest,
            _as_fields(_as_names("by"), s.by_values) as segment
        from query_table(sets) as s
    ),

    headed_figures as (
        select
            h.key, h.run_id, h.model, h.dataset, h.split, h.mode,
            f.* exclude (key),
            h.coverage, h.backtest, unnest(h.segment) -- noqa: AL03
        from query_table(figures) as f
        inner join headings as h on f.key = h.key
    )

    select * exclude (_filler) from headed_figures;

create or replace macro judged(
    run,
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with the_run as (select find_run(run, as_of := as_of) as run_id),

    the_sets as materialized (
        select * from _judged_sets('the_run', "by", period, as_of, horizon, weighted, mode)
    ),

    the_scores as (
        select key, book as book_id, pos, id, time, refit, train_n, score, y, weight, exposure, loss
        from _judged_rows('the_sets', "by")
        where is_judged
    )

    select * exclude (key) from _headed('the_sets', 'the_scores', "by");

comment on macro table judged is
'The scores of a run that count under a selection, each with its label and weight. Every figure is
computed from these rows.';
