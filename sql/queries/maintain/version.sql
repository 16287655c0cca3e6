select
    (select max(version) from _pamir_migrations) as version,
    (select max(digest) from _definitions) as digest;
