apiVersion: v1
kind: Namespace
metadata:
  name: tiltyard
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Whoever may create an InferenceService may run a pod, so engines have a namespace with no secret of the server in it.
apiVersion: v1
kind: Namespace
metadata:
  name: tiltyard-engines
  labels:
    pod-security.kubernetes.io/enforce: baseline
