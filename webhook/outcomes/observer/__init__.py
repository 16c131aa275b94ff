"""Reading trials from a cluster: their objects, their logs and their Events. All of that is a tenant's text."""
