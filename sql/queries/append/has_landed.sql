select 1 from _batches
where batch_id = $batch_id;
