"""From Pods and Jobs to the status of each trial, and why it is so. No I/O.

Start at derive.py, which puts these together:

runs.py, sweeps.py   which objects make up one trial
attempts.py          how each start of the trainer ended, and their curves as one
members.py           which of a trial's ranks or steps speaks for it
state.py, owners.py  whether it runs or has ended, by its Pods, its Jobs and the owner above them
reasons.py, stuck.py why it waits or has failed, and which waits count toward a threshold
katib.py, usage.py   what a Katib Trial knows better; what it used, and its last lines
trial_result.py      the status as a TrialResult, and back
"""
