"""The sidecar that reads a trainer's metrics. Of our code it imports only the protocol, so that it starts small."""
