apiVersion: apps/v1
kind: Deployment
metadata:
  name: tiltyard-api
  namespace: tiltyard
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tiltyard
      app.kubernetes.io/component: api
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: tiltyard
      # Longer than the preStop pause and --drain-timeout together.
      terminationGracePeriodSeconds: 50
      # Otherwise the Service would set variables that start with TILTYARD_, as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tiltyard
          image: tiltyard
          args: [serve, --role=api]
          envFrom:
            - configMapRef: {name: tiltyard}
            - secretRef: {name: tiltyard}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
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
          # The pause lets the Service drop a pod before it stops listening.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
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
---
apiVersion: v1
kind: Service
metadata:
  name: tiltyard
  namespace: tiltyard
spec:
  selector:
    app.kubernetes.io/name: tiltyard
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tiltyard-api
  namespace: tiltyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tiltyard
      app.kubernetes.io/component: api
