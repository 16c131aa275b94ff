"""From Pods and Jobs to the status of each trial, and why it is so. No I/O.

Start at derive.py. runs.py and sweeps.py say which objects make up one trial, reasons.py why it waits or has failed,
and stuck.py which waits count toward a threshold. attempts.py joins its attempts, and trial_result.py converts its
status to and from a TrialResult.
"""
