-- The first half of the judge: which loans were known on a day, with which label, and whether they
-- count. Each macro reads its input once, so that a filter on a view reaches the scans.

create or replace macro _end_of(day) as day::date + interval 1 day - interval 1 microsecond;

create or replace macro _is_known(known_from, known_until, day) as
coalesce(known_from <= day, true) and coalesce(known_until > day, true);

-- Each book as it stood on `day`, or now. Between two loads the clock stands at the earlier one.
-- Before the first, that load's loans are taken and their own dates decide.
create or replace macro _books_on(day) as table
    with dated_loads as (
        select *, greatest(day, min(as_of) over (partition by book)) as last_day from _loads
    ),

    loads_by_then as (
        select
            book, max(as_of) as known_on, max(clock) as clock, max(n_loans) as n_known,
            arg_max(contents, load) as contents
        from dated_loads
        where day is null or as_of is null or as_of <= last_day
        group by book
    )

    select
        b.book, b.horizon as own_horizon, b.has_default_times, l.known_on, l.n_known,
        coalesce(l.contents['has_exposure'], b.has_exposure) as has_exposure,
        coalesce(l.contents['has_loss'], b.has_loss) as has_loss,
        coalesce(l.contents['attributes'], b.attributes) as attributes,
        b.options is not null as is_stored,
        l.clock is not null as is_dated,
        coalesce(l.known_on, l.clock::date) as book_as_of,
        least(l.clock, _end_of(day)) as clock
    from _books as b
    inner join loads_by_then as l on b.book = l.book;

-- Takes book, calendar_lag, n_resolved and trained_until. Adds the book's columns and the terms on
-- which its loans are judged. A `horizon` that is asked for alone decides which loans are mature.
create or replace macro _on_the_clock(subjects, period, as_of, horizon, weighted) as table
    select
        s.*,
        b.* exclude (book),
        _as_interval(coalesce(horizon::varchar, b.own_horizon)) as label_window,
        _as_interval(coalesce(horizon::varchar, s.calendar_lag, b.own_horizon)) as wait,
        case when horizon is null then s.n_resolved end as resolved_before,
        _end_of(as_of) as made_by,
        -- The development sample is judged only if a period's first day asks for it.
        coalesce(period[1]::date, s.trained_until + 1)::timestamp as period_start,
        _end_of(period[2]) as period_end,
        weighted::boolean as is_weighted
    from query_table(subjects) as s
    left join _books_on(as_of::date) as b on s.book = b.book;

-- Takes those rows. Gives each with each loan of its book. `y` is null until the label is final.
-- A loan is `resolved` once the run may know its label, and `is_judged` if it is also selected.
create or replace macro _labelled(clocked) as table
    with labelled_loans as (
        select
            s.*, l.pos, l.id, l.time, l.default_time, l.exposure,
            l.loss as recorded_loss,
            case
                when l.time + s.label_window > s.clock then null
                else coalesce(l.y, (l.default_time <= l.time + s.label_window)::tinyint, 0)
            end as y,
            coalesce(l.pos < s.resolved_before, true)
            and coalesce(l.time + s.wait <= s.clock, true) as resolved,
            coalesce(l.time >= s.period_start, true)
            and coalesce(l.time <= s.period_end, true) as is_selected
        from _loans as l
        inner join query_table(clocked) as s on l.book = s.book
        where _is_known(l.known_from, l.known_until, s.known_on)
    )

    select
        *,
        resolved and is_selected as is_judged,
        coalesce(time::date <= trained_until, false) as in_sample,
        case when is_weighted then exposure else 1 end as weight,
        case when y = 1 then recorded_loss when y = 0 and has_loss then 0 end as loss
    from labelled_loans;

-- The same, without the loans that were made after `as_of`.
create or replace macro _loans_of(clocked) as table
    select * from _labelled(clocked)
    where coalesce(time <= made_by, true);

-- A score that was added after a later load was not known before it. A run that is itself later
-- is judged, as a backtest, on the scores that it began with.
create or replace macro _is_scored_by(score_known_from, known_on, run_known_from) as
coalesce(score_known_from <= greatest(known_on, run_known_from), true);

-- Takes the same rows, with evaluation and run_known_from. Gives each with each committed score.
create or replace macro _known_scores(clocked) as table
    select s.*, c.pos, c.refit, c.train_n, c.score, c.counts, c.on_arrival
    from _committed as c
    inner join query_table(clocked) as s on c.evaluation = s.evaluation
    where _is_scored_by(c.known_from, s.known_on, s.run_known_from);

-- Gives each loan with each of those scores.
create or replace macro _scores_of(clocked) as table
    select l.*, c.refit, c.train_n, c.score, c.counts, c.on_arrival
    from _committed as c
    inner join _loans_of(clocked) as l on c.evaluation = l.evaluation and c.pos = l.pos
    where _is_scored_by(c.known_from, l.known_on, l.run_known_from);

-- Runs are compared only on the same data: one stored book, or datasets of one fingerprint.
create or replace macro _data_key(is_stored, book, fingerprint) as
case when is_stored then 'book ' || book else fingerprint end;

-- Whether a score is the one that `mode` judges. A dataset with a failed call has none, or a model
-- could skip the hard rows by raising. Nor has a model that read later loans any on arrival.
create or replace macro _counts_in(mode, run_mode, counts, on_arrival, n_failures, row_independent)
as n_failures = 0 and case
    when mode = run_mode then counts
    else on_arrival and row_independent is not false
end;
