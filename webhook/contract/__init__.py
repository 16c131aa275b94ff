"""What admission, the pod and the outcomes agree on. The three never import each other, only this."""
