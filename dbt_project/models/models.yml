# Each column is described once, here, and the models list theirs by name.
anchors:
  - &attribute {name: attribute, description: The attribute that the loans are split by.}
  - &auc {name: auc, description: "ROC AUC of the resolved scores; null if there are too few."}
  - &auc_arrival {name: auc_arrival, description: The AUC of the scores that loans had on arrival.}
  - &auc_final {name: auc_final, description: "The AUC over all scored rows, resolved or not."}
  - &auc_high {name: auc_high, description: Upper end of the 95% interval of the AUC.}
  - &auc_low {name: auc_low, description: Lower end of the 95% interval of the AUC.}
  - &auc_se {name: auc_se, description: DeLong standard error of the AUC.}
  - &auc_std {name: auc_std, description: Standard deviation of the AUC over the i.i.d. splits.}
  - &average_precision {name: average_precision, description: Area under the precision-recall curve.}
  - &bin {name: bin, description: "The number of the bin, from 1 for the lowest scores."}
  - &book {name: book, description: The name of the book.}
  - &brier {name: brier, description: Mean squared error of the probabilities.}
  - &calendar_lag {name: calendar_lag, description: "The label delay as a duration, such as 12mo."}
  - &check {name: check, quote: true, description: "drift, early_default, gini or calibration."}
  - &cohort {name: cohort, description: "Equal for runs of the same protocol, settings and data."}
  - &cov {name: cov, description: Sum of the products of the deviations of outcome and score.}
  - &coverage {name: coverage, description: The share of the run's datasets that have an AUC.}
  - &cum_auc {name: cum_auc, description: AUC of the committed scores of the first train_n rows.}
  - &dataset {name: dataset, description: The name of the dataset.}
  - &datasets {name: datasets, description: The datasets that the run was started with.}
  - &default_rate {name: default_rate, description: n_defaults over n.}
  - &error {name: error, description: Why it failed.}
  - &fingerprint {name: fingerprint, description: Hash of the content of the dataset.}
  - &first_day {name: window_start, description: The first day of the window of origination.}
  - &first_time {name: first_time, description: "When the first loan arrived, if the book has dates."}
  - &gini {name: gini, description: "Twice the AUC, less 1."}
  - &gini_high {name: gini_high, description: Upper end of the 95% interval of the Gini.}
  - &gini_low {name: gini_low, description: Lower end of the 95% interval of the Gini.}
  - &grade {name: grade, description: "The letter, if the scores are letter grades."}
  - &hit_rate {name: hit_rate, description: Share of the probabilities on the outcome's side of 0.5.}
  - &hits {name: hits, description: Probabilities on the outcome's side of 0.5.}
  - &ic {name: ic, description: Correlation of probability and outcome.}
  - &is_benchmark {name: is_benchmark, description: Whether all 19 tables ran at the reference setting.}
  - &is_dated {name: is_dated, description: Whether all of the books of the run have dates.}
  - &is_latest {name: is_latest, description: Whether this is the latest light of its check and subject.}
  - &is_pd {name: is_pd, description: Whether the scores of this dataset and split are probabilities.}
  - &is_synthetic {name: is_synthetic, description: Whether all of the datasets are demo books.}
  - &k_refit {name: k_refit, description: Newly resolved defaults between refits.}
  - &kind {name: kind, description: "benchmark, demo or own."}
  - &ks {name: ks, description: Kolmogorov-Smirnov distance between the two classes' scores.}
  - &lag {name: lag, description: "The label delay that was asked for, in rows."}
  - &lag_effective {name: lag_effective, description: "The label delay that was used, in rows."}
  - &last_time {name: last_time, description: "When the last loan arrived, if the book has dates."}
  - &light {name: light, description: "green, amber or red; null if too young or too small."}
  - &log_loss {name: log_loss, description: Mean log loss of the probabilities.}
  - &m2_pred {name: m2_pred, description: Sum of the squared deviations of the scores.}
  - &m2_y {name: m2_y, description: Sum of the squared deviations of the outcomes.}
  - &mart {name: mart, description: The name of an incremental model.}
  - &mean_pd {name: mean_pd, description: Mean probability of default.}
  - &mean_pred {name: mean_pred, description: Mean score.}
  - &mean_y {name: mean_y, description: Mean outcome.}
  - &mode {name: mode, description: "How the scores were given: refresh or arrival, if by a stream."}
  - &model {name: model, description: The name of the model.}
  - &months {name: months, description: "The age of the loans, in months."}
  - &mse {name: mse, description: "Mean squared error, which is the Brier score."}
  - &n {name: n, description: Rows behind the figures.}
  - &n_calls {name: n_calls, description: Model calls made.}
  - &n_datasets {name: n_datasets, description: Datasets that the run was started with.}
  - &n_defaults {name: n_defaults, description: Defaults among the rows.}
  - &n_failures {name: n_failures, description: Model calls that failed.}
  - &n_refits {name: n_refits, description: Refits in the schedule.}
  - &n_rows {name: n_rows, description: "Rows in the dataset, after any cut."}
  - &note {name: note, description: Why there is no light.}
  - &p_value {name: p_value, description: Jeffreys test. A small value says mean_pd is too low.}
  - &pos {name: pos, description: "The place of the row in its dataset, from 0."}
  - &protocol {name: protocol, description: "stream, iid or import."}
  - &psi {name: psi, description: How far the scores have moved from the reference.}
  - &r2 {name: r2, description: Share of the outcome's variance that the probabilities explain.}
  - &rank {name: rank, description: "Rank in the cohort, if finished, whole and row-independent."}
  - &reference {name: reference, description: The same figure in the reference period.}
  - &refit {name: refit, description: "The number of the refit, or of the i.i.d. split, from 0."}
  - &revision {name: revision, description: Changes whenever what is stored of the run does.}
  - &rmse {name: rmse, description: Square root of mse.}
  - &row_independent {name: row_independent, description: False if a score depended on its batch.}
  - &run_id {name: run_id, description: The id of the run. Ids sort by time.}
  - &score {name: score, description: The score that counts. Higher is riskier.}
  - &score_high {name: score_high, description: The highest score in the bin.}
  - &score_low {name: score_low, description: The lowest score in the bin.}
  - &segment {name: segment, description: The attribute's value; null for the loans with none.}
  - &setting {name: setting, description: The protocol and its settings in words.}
  - &share_scored {name: share_scored, description: "The share of the loans with a score, for some imports."}
  - &signed {name: signed, description: Rows that count towards the hit rate.}
  - &spiegelhalter_z {name: spiegelhalter_z, description: Standard normal if well calibrated.}
  - &split {name: split, description: The i.i.d. split; else null. Never pool rows across splits.}
  - &sse {name: sse, description: Sum of the squared errors.}
  - &started_at {name: started_at, description: "When the run started, in UTC."}
  - &status {name: status, description: "scored, failed, too_short or unavailable."}
  - &subject {name: subject, description: "The score, an attribute or an age."}
  - &time {name: time, description: "When the loan arrived, if the book has dates."}
  - &train_n {name: train_n, description: Rows that the refit trained on.}
  - &value {name: value, description: What the check measured.}
  - &w {name: w, description: Weight of the rows. Each weighs 1.}
  - &window_start {name: window_start, description: The first position of the window.}
  - &y {name: y, description: "1 for a default, else 0."}

models:
  - name: stg_runs
    description: One row per run.
    columns: [*run_id, *model, *protocol, *is_dated, *revision]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id]}}

  - name: stg_scores
    description: >
      One row per run, dataset, split and resolved loan that has a score, of the datasets that
      finished with no failed call.
    columns: [*run_id, *model, *dataset, *split, *pos, *time, *y, *score, *is_pd]

  - name: built_runs
    description: One row per incremental model and run that it holds.
    columns: [*mart, *run_id, *revision]
    data_tests:
      - one_row_per: {arguments: {columns: [mart, run_id]}}

  - name: leaderboard
    description: >
      One row per run, ranked among runs of equal settings and data. Its AUCs are means over the
      run's datasets. Of the same call made twice, only the latest is ranked.
    columns: [
      *rank, *run_id, *model, *protocol, *setting, *cohort, *auc, *auc_se, *auc_low, *auc_high,
      *auc_arrival, *n_datasets, {name: n_scored, description: Datasets that have an AUC.},
      *coverage, *is_benchmark, *is_synthetic, *row_independent,
      {name: status, description: "running, finished or interrupted."}, *datasets, *started_at,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id]}}
      - every_row:
          name: only_whole_runs_are_ranked
          arguments: {has: "rank is null or (status = 'finished' and coverage = 1)"}

  - name: dataset_results
    description: One row per run and finished dataset. For i.i.d., auc is the mean over the splits.
    columns: [
      *run_id, *model, *protocol, *dataset, *kind, *fingerprint, *n_rows, *n_defaults, *mode, *lag,
      *calendar_lag, *lag_effective, *k_refit, *n_refits, *n_calls, *n_failures,
      {name: n_scored, description: "Rows that have a score, over all splits."}, *row_independent,
      *status, *auc, *auc_se, *auc_arrival, *auc_final, *auc_std,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset]}}
      - every_row:
          name: only_scored_datasets_have_an_auc
          arguments: {has: "if(status = 'scored', coalesce(auc between 0 and 1, false), auc is null)"}

  - name: auc_curves
    description: One row per refit of a stream that finished with no failed call.
    columns: [*run_id, *model, *dataset, *refit, *train_n, *n, *cum_auc]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, refit]}}

  - name: rolling_metrics
    description: >
      One row per run, dataset, split and window of positions with at least min_obs resolved scores.
      Scores that are not probabilities have only auc and gini.
    columns: [
      *run_id, *model, *dataset, *split, *window_start, *first_time, *last_time, *n, *n_defaults,
      *auc, *gini, *r2, *ic, *hit_rate, *log_loss, *mse,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split, window_start]}}

  - name: window_sums
    description: >
      One row per run, dataset, split and window of positions, however small: the sufficient
      statistics of its resolved probabilities.
    columns: [
      *run_id, *model, *dataset, *split, *window_start,
      *n, *w, *mean_y, *mean_pred, *m2_y, *m2_pred, *cov, *sse, *hits, *signed,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split, window_start]}}

  - name: merged_sums
    description: One row per run, dataset and split of window_sums, merged, with their metrics.
    columns: [
      *run_id, *model, *dataset, *split,
      *n, *w, *mean_y, *mean_pred, *m2_y, *m2_pred, *cov, *sse, *hits, *signed,
      *r2, *ic, *hit_rate, *mse, *rmse,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split]}}

  - name: validation
    description: >
      One row per run, finished dataset and split. A failed dataset has no figures, and scores that
      are not probabilities have only those of ranking.
    columns: [
      *run_id, *model, *dataset, *split, *mode, *status, *n, *n_defaults, *auc, *auc_arrival,
      *auc_se, *auc_low, *auc_high, *gini, *gini_low, *gini_high, *ks, *average_precision,
      *brier, *log_loss, *mean_pd, *default_rate, *spiegelhalter_z, *share_scored,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split]}}

  - name: calibration
    description: >
      One row per run, dataset, split and bin of scores. Bins are of about equal size, and never
      part tied scores.
    columns: [
      *run_id, *model, *dataset, *split, *mode, *bin, *grade, *score_low, *score_high, *n,
      *n_defaults, *mean_pd, *default_rate, *p_value,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split, bin]}}

  - name: validation_by_segment
    description: >
      One row per run, dataset, split, attribute and value, for the attributes that have at most
      about max_segments values.
    columns: [
      *run_id, *model, *dataset, *split, *attribute, *segment, *mode, *status, *n, *n_defaults, *auc,
      *auc_low, *auc_high, *gini, *gini_low, *gini_high, *ks, *brier, *mean_pd, *default_rate,
      *share_scored,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split, attribute, segment]}}

  - name: stability
    description: One row per run on dated books, dataset, split and calendar window.
    columns: [
      *run_id, *model, *dataset, *split, *mode, *first_day,
      {name: n_scored, description: "Loans with a score, mature or not."}, *n, *n_defaults, *auc,
      *auc_low, *auc_high, *default_rate, *mean_pd, *psi,
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, split, window_start]}}

  - name: monitoring
    description: One row per run, dated dataset, split, calendar window, check and subject.
    columns: [
      *run_id, *model, *dataset, *split, *first_day, *check, *subject, *n, *value, *reference,
      {name: p_value, description: The one-sided test of the check.}, *light, *note, *is_latest,
    ]
    data_tests:
      - one_row_per:
          arguments: {columns: [run_id, dataset, split, window_start, '"check"', subject]}

  - name: decay
    description: One row per run with calendar refits and all its scores, dataset and model age.
    columns: [
      *run_id, *model, *dataset, {name: age, description: The months since the refit.}, *n,
      *n_defaults, {name: auc, description: The AUC of the scores of that age.},
      {name: auc_fresh, description: The AUC of the arrival scores on the same loans.},
      {name: auc_diff, description: auc less auc_fresh.},
      {name: ci_low, description: Lower end of the 95% interval of auc_diff.},
      {name: ci_high, description: Upper end of the 95% interval of auc_diff.},
    ]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, age]}}

  - name: vintages
    description: One row per book, calendar window and age that all of its loans have reached.
    columns: [*book, *first_day, *months, *n, *n_defaults, *default_rate]
    data_tests:
      - one_row_per: {arguments: {columns: [book, window_start, months]}}

  - name: failures
    description: One row per failed model call, or dataset that could not be loaded.
    columns: [*run_id, *model, *dataset, *refit, *train_n, *error]
    data_tests:
      - one_row_per: {arguments: {columns: [run_id, dataset, refit]}}

  - name: leaks
    description: One row per stored score whose refit saw a forbidden label. It must be empty.
    columns: [*run_id, *dataset, *refit, *train_n, *pos]
