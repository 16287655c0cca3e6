anchors:
  - &all_runs
    macros: {is_incremental: false}
    vars: {window_size: 4, min_obs: 2}

unit_tests:
  - name: only_an_unfinished_run_has_progress_in_its_revision
    model: stg_runs
    given:
      - input: source('history', 'runs')
        rows:
          - {run_id: whole, status: finished, keep: all}
          - {run_id: cut, status: interrupted, keep: all}
      - input: source('history', 'refits')
        rows: [{run_id: whole}, {run_id: cut}, {run_id: cut}]
      - input: source('history', 'run_results')
        rows: [{run_id: cut, dataset: a, status: scored}]
      - input: source('history', 'failures')
        rows: []
      - input: source('history', 'books')
        rows: []
    expect:
      format: sql
      rows: |
        select 'whole' as run_id, null as model, null as protocol, false as is_dated,
            'finished all' as revision
        union all
        select 'cut', null, null, false, 'interrupted all ' || md5('2,ascored')

  - name: scores_are_probabilities_as_a_whole
    model: stg_scores
    given:
      - input: source('history', 'runs')
        rows: [{run_id: fitted}, {run_id: imported, score_kind: risk}]
      - input: source('history', 'judged_scores')
        format: csv
        rows: |
          run_id,dataset,pos,score
          fitted,chances,0,0.5
          fitted,margins,0,0.5
          fitted,margins,1,inf
          imported,chances,0,0.5
    expect:
      rows:
        - {run_id: fitted, dataset: chances, pos: 0, is_pd: true}
        - {run_id: fitted, dataset: margins, pos: 0, is_pd: false}
        - {run_id: fitted, dataset: margins, pos: 1, is_pd: false}
        - {run_id: imported, dataset: chances, pos: 0, is_pd: false}

  - name: only_sound_streams_have_a_curve
    model: auc_curves
    overrides: *all_runs
    given:
      - input: source('history', 'auc_curve')
        rows: [{run_id: r, dataset: sound}, {run_id: r, dataset: broken}, {run_id: i, dataset: sound}]
      - input: source('history', 'run_results')
        rows:
          - {run_id: r, dataset: sound, protocol: stream, n_failures: 0}
          - {run_id: r, dataset: broken, protocol: stream, n_failures: 1}
          - {run_id: i, dataset: sound, protocol: iid, n_failures: 0}
    expect:
      rows: [{run_id: r, dataset: sound}]

  - name: windows_keep_splits_apart_and_drop_the_small
    model: rolling_metrics
    overrides: *all_runs
    given: &scores
      - input: ref('stg_scores')
        format: csv
        rows: |
          split,pos,y,score,is_pd
          0,0,0,0.25,true
          0,3,1,0.75,true
          0,4,1,0.5,true
          1,0,0,9,false
          1,3,1,-9,false
    expect:
      rows:
        - {split: 0, window_start: 0, n: 2, auc: 1, mse: 0.0625}
        - {split: 1, window_start: 0, n: 2, auc: 0, mse: null}

  - name: every_window_of_probabilities_has_sums
    model: window_sums
    overrides: *all_runs
    given: *scores
    expect:
      rows:
        - {split: 0, window_start: 0, n: 2, sse: 0.125}
        - {split: 0, window_start: 4, n: 1, sse: 0.25}

  - name: windows_merge_within_their_split
    model: merged_sums
    overrides: *all_runs
    given:
      - input: ref('window_sums')
        format: csv
        rows: |
          split,n,w,mean_y,mean_pred,m2_y,m2_pred,cov,sse
          0,2,2,0,0.25,0,0,0,0.125
          0,2,2,1,0.75,0,0,0,0.125
          1,2,2,1,0.5,0,0,0,0.5
    expect:
      rows:
        - {split: 0, n: 4, mean_y: 0.5, m2_y: 1, r2: 0.75}
        - {split: 1, n: 2, mean_y: 1, m2_y: 0, r2: null}
