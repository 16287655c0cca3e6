insert into _batches values ($batch_id, $run_id);
