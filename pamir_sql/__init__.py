"""A DuckDB warehouse for evaluating credit-risk models under delayed labels."""
