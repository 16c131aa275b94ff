"""What runs inside a trial's pod: the wrapper around the trainer, and the collector beside it."""
