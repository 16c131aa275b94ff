"""trialhook. Its public surface is the commands, routes and keys that the manual names, not this package."""

__version__ = "0.2.0"
