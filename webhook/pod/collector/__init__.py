"""The sidecar that reads a trainer's metrics. It imports little, so that it starts quickly."""
