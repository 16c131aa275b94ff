"""Readers turn what a trainer writes into reports. Each takes any bytes, in chunks that end where a line does."""
