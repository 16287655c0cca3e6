-- Kept as a table, so that a run is audited once and a leak fails every build until it is deleted.
select run_id, dataset, refit, train_n, pos
from {{ being_built(source('history', 'leakage_audit')) }}
