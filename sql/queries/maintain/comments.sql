-- Every public relation and column is described once, here. A column's text serves all relations
-- that have it, unless a row names the relation. The result is the COMMENT statements to run.
with about (relation, name, meaning) as (
    values
        ('runs', null, 'One row per call of evaluate, evaluate_iid, import_scores or blend.'),
        (
            'books',
            null,
            'One row per book: a stored one, or the content of a dataset that a run used.'
        ),
        ('book_attributes', null, 'One row per attribute of a book that has any value.'),
        ('loans', null, 'One row per loan of each book, as its latest load knows it.'),
        (
            'judged_scores',
            null,
            'One row per score that counts: judged, for every run and with no selection.'
        ),
        ('run_features', null, 'One row per feature that a model was fitted on.'),
        ('refits', null, 'One row per model call.'),
        ('predictions', null, 'One row per stored score of every refit.'),
        ('outcomes', null, 'One row per loan of each dataset of a run.'),
        ('committed', null, 'One row per score that counts, with its outcome.'),
        ('arrival_scores', null, 'One row per score that a loan had on arrival, with its outcome.'),
        ('failures', null, 'One row per failed model call, or dataset that could not be loaded.'),
        ('run_results', null, 'One row per run and finished dataset.'),
        ('fleet_results', null, 'One row per run: the summary over its fleet.'),
        ('leaderboard', null, 'One row per run, ranked among runs of equal settings and data.'),
        ('auc_curve', null, 'One row per refit: the AUC over the rows resolved by then.'),
        (
            'auc_by_budget',
            null,
            'One row per run, dataset, split and label budget that has scores.'
        ),
        (
            'leakage_audit',
            null,
            'One row per score whose refit saw a forbidden label. Should be empty.'
        ),
        (
            null,
            'auc',
            'ROC AUC over the rows that are scored and resolved; for i.i.d., the mean over splits.'
        ),
        (null, 'as_of', 'The day of the latest export; by default that of the last loan.'),
        ('books', 'attributes', 'The names of the attributes that are stored with each loan.'),
        ('loans', 'attributes', 'The attributes as text, by name, as in attributes[''grade''].'),
        (null, 'auc_arrival', 'The AUC of the scores that the resolved rows had on arrival.'),
        (null, 'auc_arrival_mean', 'Mean auc_arrival over the fleet; null where auc_mean is.'),
        (
            null,
            'auc_final',
            'The AUC over all scored rows; null on a book with a performance window.'
        ),
        (null, 'auc_final_mean', 'Mean auc_final over the fleet; null where auc_mean is.'),
        (null, 'auc_high', 'Upper end of the 95% interval of the AUC.'),
        (null, 'auc_low', 'Lower end of the 95% interval of the AUC.'),
        (null, 'auc_mean', 'Mean AUC over the i.i.d. splits.'),
        (
            null,
            'auc_mean_scored_only',
            'Mean AUC over the scored datasets. A diagnostic: not comparable.'
        ),
        (null, 'auc_mean_se', 'Standard error of auc_mean; null for i.i.d.'),
        (null, 'auc_se', 'DeLong standard error of the AUC; null for i.i.d.'),
        (null, 'auc_std', 'Population standard deviation of the AUC over the i.i.d. splits.'),
        (null, 'attribute', 'The name of the attribute.'),
        (null, 'is_number', 'Whether the attribute holds numbers, and not text.'),
        (null, 'n_values', 'About how many different values the attribute has.'),
        (null, 'book', 'The name of the book.'),
        (null, 'book_id', 'The number of the book. With pos, it leads to a row of loans.'),
        (null, 'default_time', 'When the loan defaulted, even if that was after its horizon.'),
        (null, 'differing_params', 'The parameters that tell the run from others of its cohort.'),
        (null, 'exposure', 'The amount lent.'),
        (null, 'feature', 'The name of the column.'),
        (null, 'first_as_of', 'The day of the first export.'),
        (
            null,
            'grades',
            'The rating scale of imported letter grades, safest first. The first scores 1.'
        ),
        (
            null,
            'has_default_times',
            'Whether defaults are dated, so that another horizon can be judged.'
        ),
        (null, 'has_exposure', 'Whether the amounts lent are stored.'),
        (null, 'has_loss', 'Whether the amounts lost are stored.'),
        (null, 'horizon', 'The performance window of the labels, such as 12mo.'),
        (null, 'is_partial', 'Whether an import left loans unscored.'),
        (null, 'is_repeated', 'Whether a later run has the same name, model, settings and data.'),
        (null, 'is_stored', 'Whether the book is kept by name, and grows with each load.'),
        (null, 'is_trusted', 'Whether the book cleared this feature of the checks for leaks.'),
        (null, 'loss', 'The amount lost on a default inside the horizon; 0 for any other loan.'),
        ('loans', 'loss', 'The amount lost, as last reported, whenever the loan defaulted.'),
        (null, 'mature', 'Whether the horizon has passed.'),
        (null, 'n_left_out', 'Rows of the latest export that were left out, as they had no label.'),
        (null, 'n_loads', 'Exports that were loaded.'),
        (null, 'n_loans', 'Loans in the book.'),
        (null, 'outcomes_until', 'The day up to which defaults are known.'),
        (null, 'params', 'The parameters of the model, as JSON.'),
        (null, 'parents', 'The runs that a blend was made of, with their weights.'),
        (null, 'refit_date', 'The day of a refit on a calendar.'),
        (null, 'refit_every', 'The time between refits on a calendar, or never.'),
        (null, 'start', 'The first refit date that was asked for; null for the first possible.'),
        (null, 'tags', 'Your own notes on the run, as JSON.'),
        (null, 'train_start', 'The lowest pos among the training rows; null for i.i.d.'),
        (null, 'train_stop', 'One more than the highest such pos; null for i.i.d.'),
        (null, 'train_until', 'When the youngest training loan was made; null for i.i.d.'),
        (null, 'train_window', 'How much history a refit trains on; null for all of it.'),
        (null, 'trained_until', 'The last day of the development sample of imported scores.'),
        (null, 'budget', 'Lower edge of the bin of train_n: 0, 100, 300, 1000, 3000 or 10000.'),
        (
            null,
            'calendar_lag',
            'The label delay as a duration, such as 12mo; null for a lag in rows.'
        ),
        (null, 'cohort', 'Equal for runs with the same protocol, settings and data.'),
        (null, 'complete', 'Whether the run finished and scored every dataset of its fleet.'),
        (null, 'coverage', 'n_scored over n_datasets.'),
        (null, 'cum_auc', 'AUC of the committed scores of the first train_n rows; null for i.i.d.'),
        (null, 'dataset', 'The name of the dataset.'),
        (null, 'datasets', 'The datasets that the run was started with.'),
        (null, 'DR', 'Default rate: n_defaults over n_rows.'),
        (null, 'ended_at', 'When the run ended, in UTC; null while it runs, or if it was killed.'),
        (null, 'error', 'Why it failed.'),
        (null, 'failed_datasets', 'The datasets whose status is not scored.'),
        (null, 'fingerprint', 'Hash of the content of the dataset.'),
        (null, 'first_arrival', 'The first row to arrive after this refit; null for i.i.d.'),
        (null, 'fleet_size', 'The datasets of the run, plus all 19 if any is a benchmark table.'),
        (null, 'frame', 'The kind of table that the model was handed: pandas, polars or numpy.'),
        (null, 'gini_mean', 'Twice auc_mean, less 1.'),
        (null, 'id', 'The id of the loan, if the book has one.'),
        (
            null,
            'is_benchmark',
            'Whether this is a complete run of the 19 tables at the reference setting.'
        ),
        (null, 'is_synthetic', 'Whether all of the datasets are demo books.'),
        (null, 'k_refit', 'Newly resolved defaults between refits.'),
        (null, 'keep', 'Which scores are stored: all, or committed for only those behind an AUC.'),
        (null, 'kind', 'benchmark, demo (synthetic) or own.'),
        (null, 'lag', 'The label delay that was asked for, in rows.'),
        (null, 'lag_effective', 'The label delay that was used, in rows.'),
        (null, 'max_lag_frac', 'Cap on the lag, as a share of the length of the stream.'),
        (null, 'max_n', 'The length at which a stream is cut; null for no cut.'),
        (null, 'min_defaults', 'Defaults, and non-defaults, needed before the first refit.'),
        (null, 'mode', 'refresh rescores a row until its label resolves; arrival scores it once.'),
        (null, 'model', 'The name of the model.'),
        (null, 'model_fingerprint', 'Hash of the code and parameters of the model.'),
        (null, 'n', 'Rows behind the figure.'),
        (null, 'n_calls', 'Model calls made.'),
        (null, 'n_datasets', 'Datasets in the fleet.'),
        (null, 'n_defaults', 'Defaults among the rows.'),
        (null, 'n_failures', 'Model calls that failed.'),
        (null, 'n_refits', 'Refits in the schedule.'),
        (null, 'n_rows', 'Rows in the dataset, after any cut.'),
        (null, 'n_scored', 'Datasets that have an AUC.'),
        (null, 'n_seeds', 'Number of i.i.d. splits.'),
        (null, 'ok', 'Whether the call gave valid scores.'),
        (null, 'on_error', 'What a failed call did: warn, ignore or raise.'),
        (null, 'pos', 'The place of the loan in its book, from 0.'),
        (null, 'protocol', 'stream, iid or import.'),
        (null, 'rank', 'Rank by AUC in the cohort; null for a run with no AUC, or a repeated one.'),
        (
            null,
            'refit',
            'The number of the refit, or of the i.i.d. split, from 0; null for an import.'
        ),
        (null, 'resolved', 'Whether the label is known by the end of the stream.'),
        (
            null,
            'row_independent',
            'False if a score depended on its batch; null if untested or random.'
        ),
        (null, 'run_id', 'The id of the run. Ids sort by time.'),
        (null, 'score', 'The score as the model gave it: higher is riskier. Points are negated.'),
        (null, 'score_kind', 'What imported scores are: risk, probability, points or grade.'),
        (null, 'seconds', 'How long the call took.'),
        (null, 'setting', 'The protocol and its settings in words.'),
        (null, 'split', 'The i.i.d. split; null otherwise. Never pool rows across splits.'),
        (null, 'started_at', 'When the run started, in UTC.'),
        (null, 'status', 'running, finished or interrupted.'),
        (null, 'time', 'When the loan arrived, on the clock of its book.'),
        (null, 'train_defaults', 'Defaults among the training rows.'),
        (null, 'train_frac', 'Share of the rows that an i.i.d. split trains on.'),
        (null, 'train_n', 'Rows that the refit trained on.'),
        (null, 'versions', 'Versions of Python and the libraries, as JSON.'),
        (null, 'y', '1 for a default, else 0; null while the performance window is open.'),
        ('auc_by_budget', 'auc', 'ROC AUC of the scored rows whose train_n lies in the bin.'),
        (
            'fleet_results',
            'auc_mean',
            'Mean AUC over the fleet; null unless complete and row-independent.'
        ),
        ('leaderboard', 'auc', 'Mean AUC; null unless finished, whole and free of looking ahead.'),
        ('leaderboard', 'n_datasets', 'Datasets that the run was started with.'),
        ('run_results', 'n_scored', 'Rows that have a committed score, over all splits for i.i.d.'),
        ('run_results', 'status', 'scored, failed, too_short or unavailable.')
),

statements as (
    select 'view ' || relation as target, meaning from about
    where name is null
    union all
    select
        format('column {}."{}"', c.table_name, c.column_name) as target,
        first(a.meaning order by a.relation nulls last) as meaning
    from duckdb_columns() as c
    inner join about as public on c.table_name = public.relation and public.name is null
    inner join about as a on c.column_name = a.name and coalesce(c.table_name = a.relation, true)
    where c.database_name = current_database() and c.schema_name = 'main'
    group by c.table_name, c.column_name
)

select string_agg(format('comment on {} is ''{}'';', target, replace(meaning, '''', '''''')), ' ')
from statements;
