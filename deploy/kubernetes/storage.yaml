apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: home }
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 10Gi } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: redis }
spec:
  serviceName: redis
  replicas: 1
  selector: { matchLabels: { app.kubernetes.io/component: redis } }
  template:
    metadata: { labels: { app.kubernetes.io/component: redis } }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: redis
          image: redis:8-alpine
          args: [--requirepass, $(REDISCLI_AUTH), --appendonly, "yes", --appendfsync, always, --save, "",
                 --maxmemory, 2gb, --maxmemory-policy, noeviction,
                 --hash-max-listpack-value, "1024", --zset-max-listpack-value, "256"]
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: guildhall, key: GUILDHALL_REDIS_PASSWORD } }
          readinessProbe: { exec: { command: [sh, -c, "redis-cli ping | grep -q PONG"] }, periodSeconds: 5 }
          # Rewriting its log can take as much memory again.
          resources: { requests: { cpu: 500m, memory: 2Gi }, limits: { memory: 4Gi } }
          volumeMounts: [{ name: data, mountPath: /data }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: redis }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: redis }, ports: [{ name: redis, port: 6379 }] }
