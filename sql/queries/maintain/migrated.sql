insert into _pamir_migrations values ($version, $applied_at::timestamp);
