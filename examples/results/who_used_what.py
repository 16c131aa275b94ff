"""Sums up what each user's trials used. Give it the output of `trialhook results -o csv`."""

import sys

import pandas

trials = pandas.read_csv(sys.stdin)
by_user = trials.groupby("user", dropna=False)
print(by_user.agg({"trial": "count", "cpu seconds": "sum", "peak memory bytes": "max"}))
