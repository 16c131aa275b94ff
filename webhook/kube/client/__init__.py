"""The client of the Kubernetes API: finding the cluster, logging in, requests and watches."""
