apiVersion: apps/v1
kind: Deployment
metadata: { name: gateway }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: gateway } }
  template:
    metadata: { labels: { app.kubernetes.io/component: gateway } }
    spec:
      containers:
        - name: guildhall
          args: [serve, gateway, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: gateway, optional: true }]
          resources: { limits: { memory: 1Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: gateway }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: gateway }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: gateway }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: gateway } } }
---
apiVersion: v1
kind: Service
metadata: { name: http }
spec: { selector: { app.kubernetes.io/component: gateway }, ports: [{ name: http, port: 7700 }] }
