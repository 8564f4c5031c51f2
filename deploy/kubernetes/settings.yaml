apiVersion: v1
kind: ConfigMap
metadata:
  name: tiltyard
  namespace: tiltyard
data:
  TILTYARD_ARTIFACTS: s3://tiltyard
  TILTYARD_RUNTIME: kserve
  TILTYARD_KSERVE_NAMESPACE: tiltyard-engines
  TILTYARD_KSERVE_GPU: nvidia
  TILTYARD_KSERVE_MEMORY: 79GiB
