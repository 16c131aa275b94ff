"""Prints where the winner's checkpoint is. Give it the output of `trialhook results -o json`."""

import json
import sys

results = json.load(sys.stdin)
if not results["winner"]:
    sys.exit("there is no winner; `trialhook results` says why")
print(results["trials"][0]["parameters"]["--checkpoint"])
