"""From what a trainer writes to reports of its metrics. Each reader takes any bytes, cut anywhere between lines."""
