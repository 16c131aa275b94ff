"""What Katib asks of a pod: its config, its Trials, and how it reads a command."""
