-- What the next import to this run need not be told again.
update _evaluations set import_options = $options
where evaluation = $evaluation;

update _runs
set
    is_partial = $partial,
    tags = coalesce(json_merge_patch(coalesce(tags, '{}'), $tags::json), tags)
where run_id = $run_id;
