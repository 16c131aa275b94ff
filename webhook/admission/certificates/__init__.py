"""Issuing the serving certificate, and renewing it with no failed admission."""
