apiVersion: v1
kind: ServiceAccount
metadata:
  name: tiltyard
  namespace: tiltyard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tiltyard
  namespace: tiltyard-engines
rules:
  # Server-side apply needs both create and patch.
  - apiGroups: [serving.kserve.io]
    resources: [inferenceservices]
    verbs: [get, list, watch, create, patch, delete]
  # KServe takes ten minutes to tell of an engine that crashes at its start. Its pod tells at once.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tiltyard-engine-keys]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tiltyard
  namespace: tiltyard-engines
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tiltyard
subjects:
  - kind: ServiceAccount
    name: tiltyard
    namespace: tiltyard
