sources:
  - name: history
    schema: main
    description: >
      The warehouse's public relations, which dbt only reads. Each of them, and each of their
      columns, is described by its COMMENT in the file.
    tables:
      - name: runs
      - name: refits
      - name: judged_scores
      - name: books
      - name: book_attributes
      - name: failures
      - name: run_results
      - name: leaderboard
      - name: auc_curve
      - name: leakage_audit
