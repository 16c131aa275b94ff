"""What becomes of a trial after admission.

status/        works out a trial's state and its reason from objects that were already read; it does no I/O
observer/      reads those objects, logs and Events from the cluster
controller/    acts on a trial's status, and stores it as a TrialResult
leaderboard/   ranks trials and shows them, for `trialhook results`
"""
