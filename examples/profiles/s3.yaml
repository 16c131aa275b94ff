# boto3, s3fs and the AWS CLI find the team's bucket, and each trial gets a folder of its own there.
#   kubectl create secret generic s3-keys --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: s3
spec:
  s3:
    secretName: s3-keys
    endpoint: http://minio.storage:9000 # remove for Amazon's own S3
    region: us-east-1
  env:
  - {name: OUTPUT_URI, value: "s3://training/${namespace}/${experiment}/$(TRIAL_RUN_ID)"}
