"""What becomes of a trial: its status, the controller that acts on it and stores it, and `results`."""
