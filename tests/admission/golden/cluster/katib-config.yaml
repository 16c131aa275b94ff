apiVersion: v1
kind: ConfigMap
metadata: {name: katib-config, namespace: kubeflow}
data:
  katib-config.yaml: |
    apiVersion: config.kubeflow.org/v1beta1
    kind: KatibConfig
    runtime:
      metricsCollectors:
        - {kind: StdOut, image: registry.invalid/superseded:1}
        - {kind: StdOut, image: registry.invalid/file-collector:1}
        - kind: File
          image: registry.invalid/file-collector:1
          imagePullPolicy: Always
          waitAllProcesses: false
          resources: {requests: {cpu: 0, ephemeral-storage: -1}, limits: {memory: 1Gi, ephemeral-storage: "-1"}}
        - {kind: TensorFlowEvent, image: registry.invalid/event-collector:1, imagePullPolicy: Sometimes}
        - {kind: PrometheusMetric, image: registry.invalid/prometheus-collector:1}
