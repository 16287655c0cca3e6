"""The dbt project, as a package so that it is found wherever it is installed."""
