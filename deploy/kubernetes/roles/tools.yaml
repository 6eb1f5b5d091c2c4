apiVersion: apps/v1
kind: Deployment
metadata: { name: tools }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: tools } }
  template:
    metadata: { labels: { app.kubernetes.io/component: tools } }
    spec:
      containers:
        - name: guildhall
          args: [serve, tools, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: tools, optional: true }]
          resources: { limits: { memory: 4Gi } }
          volumeMounts: [{ name: home, mountPath: /guildhall }]
      volumes:
        - { name: home, persistentVolumeClaim: { claimName: home } }
---
apiVersion: v1
kind: Service
metadata: { name: tools }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: tools }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: tools }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: tools } } }
