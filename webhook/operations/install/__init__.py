"""Installing and uninstalling. There are three ways to do it, and all take their objects from manifests/.

`trialhook install` (direct.py) and the Helm chart's hooks (helm.py) both run the steps in sequence.py, and chart.py
generates the chart's templates. `kubectl apply -k` only applies the objects.
"""
