# Named after its Job, whose annotation it inherits although the Job itself was not mutated.
apiVersion: batch/v1
kind: Job
metadata:
  name: nightly-29110
  uid: job-uid
  annotations: {trialhook.dev/primary-container: train}
  ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: cronjob-uid, controller: true}]
spec:
  template:
    spec:
      containers: [{name: train, image: "registry.invalid/fit:3"}]
---
apiVersion: v1
kind: Pod
metadata:
  generateName: nightly-29110-
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: nightly-29110, uid: job-uid, controller: true}]
spec:
  containers:
    - {name: upload, image: "registry.invalid/fit:3"}
    - {name: train, image: "registry.invalid/fit:3"}
