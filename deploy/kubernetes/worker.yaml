apiVersion: apps/v1
kind: Deployment
metadata:
  name: tiltyard-worker
  namespace: tiltyard
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tiltyard
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: tiltyard
      # Otherwise the Service would set variables that start with TILTYARD_, as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tiltyard
          image: tiltyard
          args: [serve, --role=worker]
          envFrom:
            - configMapRef: {name: tiltyard}
            - secretRef: {name: tiltyard}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "4", memory: 1Gi}
            limits: {memory: 4Gi}
          # The server listens once it has migrated the database.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
