apiVersion: apps/v1
kind: Deployment
metadata: { name: runtime-herald }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: runtime-herald } }
  template:
    metadata: { labels: { app.kubernetes.io/component: runtime-herald } }
    spec:
      containers:
        - name: guildhall
          args: [serve, runtime, --listen, "0.0.0.0:7800", --agents, herald]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: runtime, optional: true }]
          resources: { limits: { memory: 2Gi } }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: runtime-herald }
spec:
  scaleTargetRef: { name: runtime-herald }
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: max(guildhall_queue_depth{queue="sessions",partition="herald"})
        threshold: "2000"
