apiVersion: apps/v1
kind: Deployment
metadata: { name: runtime }
spec:
  # KEDA sets the number of replicas.
  selector: { matchLabels: { app.kubernetes.io/component: runtime } }
  template:
    metadata: { labels: { app.kubernetes.io/component: runtime } }
    spec:
      containers:
        - name: guildhall
          args: [serve, runtime, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: runtime, optional: true }]
          resources: { limits: { memory: 2Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: runtime }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: runtime }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: runtime }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: runtime } } }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: runtime }
spec:
  scaleTargetRef: { name: runtime }
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Every replica reports the same queues. The threshold is busy sessions for each runtime.
        query: sum(max by (partition) (guildhall_queue_depth{queue="sessions"}))
        threshold: "2000"
