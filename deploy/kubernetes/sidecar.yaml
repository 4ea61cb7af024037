# Each pod of an application has its own Redis, which its own Tailrace keeps current.
# It needs Kubernetes 1.29 or later, and the Secret in docs/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tailrace-sidecar
data:
  tailrace.yaml: |
    source:
      url: mysql://tailrace@mysql:3306
      password_file: /etc/tailrace-secrets/mysql-password
    state: /var/lib/tailrace
    listen: 0.0.0.0:9480
    admin_token: ${ADMIN_TOKEN}

    sinks:
      cache: {type: redis, url: "redis://127.0.0.1:6379/0"}

    rules:
      - name: user
        table: shop.users
        sink: cache
        key: "user:{id}"
        columns: [id, email, name]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: redis
          image: redis:8
          restartPolicy: Always
          command: [redis-server, --bind, 127.0.0.1, --save, "", --maxmemory, 200mb, --maxmemory-policy, allkeys-lru]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
        - name: tailrace
          image: registry.example/tailrace:VERSION
          restartPolicy: Always
          env:
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: tailrace, key: admin-token}
          ports:
            - {name: tailrace, containerPort: 9480}
          # The application starts once the cache is full.
          startupProbe:
            exec:
              command: [tailrace, wait, --timeout, 5s]
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: tailrace}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath, edits would never arrive.
            - {name: config, mountPath: /etc/tailrace, readOnly: true}
            - {name: secrets, mountPath: /etc/tailrace-secrets, readOnly: true}
            - {name: state, mountPath: /var/lib/tailrace}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: shop
          image: registry.example/shop:VERSION
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: tailrace-sidecar}
        - name: secrets
          secret: {secretName: tailrace}
        # The state lasts as long as the cache that it describes.
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
