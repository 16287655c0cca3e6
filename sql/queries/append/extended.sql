-- A run has got the refits and scores of a later export.
update _evaluations
set n_refits = n_refits + $n_new_refits, fingerprint = $fingerprint
where evaluation = $evaluation;

update _runs set tags = json_merge_patch(coalesce(tags, '{}'), $tags::json)
where run_id = $run_id and $tags is not null;
