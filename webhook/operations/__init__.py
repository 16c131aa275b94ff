"""Installing trialhook in a cluster, checking it there, and uninstalling it.

Throughout this package, `home` is the namespace in which trialhook itself runs, and "the registration" is its
MutatingWebhookConfiguration, whose webhooks are called entries.
"""
