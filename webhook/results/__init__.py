"""`trialhook results`: trials side by side, from what their pods hold. All of that is a tenant's text."""
