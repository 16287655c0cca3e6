set variable run_ids = $ids;
