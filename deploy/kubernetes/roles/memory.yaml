apiVersion: apps/v1
kind: Deployment
metadata: { name: memory }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: memory } }
  template:
    metadata: { labels: { app.kubernetes.io/component: memory } }
    spec:
      containers:
        - name: guildhall
          args: [serve, memory, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: memory, optional: true }]
          resources: { limits: { memory: 2Gi } }
          volumeMounts: [{ name: home, mountPath: /guildhall }]
      volumes:
        - { name: home, persistentVolumeClaim: { claimName: home } }
---
apiVersion: v1
kind: Service
metadata: { name: memory }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: memory }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: memory }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: memory } } }
