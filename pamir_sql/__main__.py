"""`python -m pamir_sql` is `pamir-sql`."""

from pamir_sql.cli import main

main()
