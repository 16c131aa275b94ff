"""From Pods and Jobs to the status of each trial, and why it is so. No I/O.

Start at derive.py. runs.py and sweeps.py say which objects are one trial, reasons.py why it waits or has failed,
stuck.py which waits count toward a threshold, and history.py and stored.py what outlasts its pods.
"""
