"""`trialhook results`: ranks trials, and shows them as a table, JSON, CSV or a plot. Their text is not trusted."""
