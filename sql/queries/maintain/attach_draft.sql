-- A draft that is cut short is thrown away, so it needs no log.
attach {draft} as {new} (storage_version {version}, recovery_mode no_wal_writes);  -- noqa: PRS
