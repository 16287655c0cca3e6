"""The SQL files, as a package so that they are found wherever it is installed."""
