# KServe fetches weights with the credentials in the Secret that this account lists.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tiltyard-engine
  namespace: tiltyard-engines
automountServiceAccountToken: false
secrets:
  - name: tiltyard-storage
---
# The server keeps an entry here for each engine.
apiVersion: v1
kind: Secret
metadata:
  name: tiltyard-engine-keys
  namespace: tiltyard-engines
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-from-tiltyard
  namespace: tiltyard-engines
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: tiltyard
      ports:
        - port: 8080
