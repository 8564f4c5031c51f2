# docs/cluster.md lists the two Secrets that these manifests expect.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - engines.yaml
  - settings.yaml
  - api.yaml
  - worker.yaml
images:
  # Point this at the image that you have built from deploy/Dockerfile.
  - name: tiltyard
    newName: registry.example.com/tiltyard
    newTag: latest
