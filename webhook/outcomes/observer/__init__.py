"""Reads trials from a cluster, for the controller, `results` and `doctor`. Tenants write all of it, so none is trusted.

pod.py decides what a pod's result is and which logs to read for it, logs.py makes those requests, and recovery.py
makes up for a collector that was killed. owners.py reads what is above a trial, neighbours.py what Katib and
Kueue know, and trials.py a whole namespace once.
"""
