"""What runs inside a trial's pod: the collector. The wrapper, which admission ships too, is in contract/."""
