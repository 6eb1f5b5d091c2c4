apiVersion: apps/v1
kind: Deployment
metadata: { name: workflow }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: workflow } }
  template:
    metadata: { labels: { app.kubernetes.io/component: workflow } }
    spec:
      containers:
        - name: guildhall
          args: [serve, workflow, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }, secretRef: { name: workflow, optional: true }]
          resources: { limits: { memory: 1536Mi } }
          volumeMounts: [{ name: home, mountPath: /guildhall }, { name: no-workspaces, mountPath: /guildhall/workspaces }]
      volumes:
        - { name: home, persistentVolumeClaim: { claimName: home } }
        - { name: no-workspaces, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: workflow }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: workflow }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: workflow }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: workflow } } }
