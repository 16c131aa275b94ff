# Ordinary Jobs and Pods pass in a namespace labelled pod-security.kubernetes.io/enforce=restricted.
# To see what it would change first, add `mode: report`.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: restricted
spec:
  security: {level: restricted, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  # Most training images know no user 1000, and their libraries want a name and a home for their caches.
  env:
  - {name: USER, value: trainer}
  - {name: HOME, value: /home/trainer}
  volumes:
  - {name: home, emptyDir: {}}
  volumeMounts:
  - {name: home, mountPath: /home/trainer}
  annotations: {submitted-by: "${user}"}
