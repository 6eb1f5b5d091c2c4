apiVersion: apps/v1
kind: Deployment
metadata: { name: scorer }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: scorer } }
  template:
    metadata: { labels: { app.kubernetes.io/component: scorer } }
    spec:
      containers:
        - name: guildhall
          args: [serve, scorer, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }]
          resources: { limits: { memory: 1536Mi } }
          volumeMounts: [{ name: home, mountPath: /guildhall, readOnly: true }, { name: no-workspaces, mountPath: /guildhall/workspaces }]
      volumes:
        - { name: home, persistentVolumeClaim: { claimName: home } }
        - { name: no-workspaces, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: scorer }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: scorer }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: scorer }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: scorer } } }
