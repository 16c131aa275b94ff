"""`trialhook results`: trials side by side. All that they hold is a tenant's text."""
