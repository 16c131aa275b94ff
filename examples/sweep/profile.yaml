# The Jobs' annotation is enough to collect their metrics. This adds the rule that ends a diverged run.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: sweep
spec:
  selector:
    matchLabels: {trialhook.dev/experiment: sweep}
  metrics:
    stopWhen:
      - {name: loss, comparison: greater, value: 10, startStep: 3}
