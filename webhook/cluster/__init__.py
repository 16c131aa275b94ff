"""The objects around a workload: watched in a live cluster, or read from files."""
