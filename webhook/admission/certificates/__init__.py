"""How the API server and the replicas know each other: the serving certificate, and the secret path."""
