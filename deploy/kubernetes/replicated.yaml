# Two instances share the sinks, and each takes over the other's. It needs an etcd of your own,
# and the Secret in docs/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tailrace
data:
  tailrace.yaml: |
    source:
      url: mysql://tailrace@mysql:3306
      password_file: /etc/tailrace-secrets/mysql-password
    state: etcd://etcd-0.etcd:2379,etcd-1.etcd:2379,etcd-2.etcd:2379/tailrace
    listen: 0.0.0.0:9480
    admin_token: ${ADMIN_TOKEN}

    sinks:
      cache: {type: redis, url: "redis://redis:6379/0"}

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
  name: tailrace
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: tailrace}
  template:
    metadata:
      labels: {app: tailrace}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: tailrace}
      containers:
        - name: tailrace
          image: registry.example/tailrace:VERSION
          env:
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: tailrace, key: admin-token}
          ports:
            - {name: http, containerPort: 9480}
          # Neither depends on a sink, whose outage no restart would cure.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath, edits would never arrive.
            - {name: config, mountPath: /etc/tailrace, readOnly: true}
            - {name: secrets, mountPath: /etc/tailrace-secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: tailrace}
        - name: secrets
          secret: {secretName: tailrace}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: tailrace
spec:
  selector: {app: tailrace}
  ports:
    - {name: http, port: 9480, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tailrace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tailrace}
