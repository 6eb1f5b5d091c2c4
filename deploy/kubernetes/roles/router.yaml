apiVersion: apps/v1
kind: Deployment
metadata: { name: router }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/component: router } }
  template:
    metadata: { labels: { app.kubernetes.io/component: router } }
    spec:
      initContainers:
        - name: init
          image: guildhall
          args: [init]
          envFrom: [secretRef: { name: guildhall }]
          volumeMounts: [{ name: home, mountPath: /guildhall }]
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
      containers:
        - name: guildhall
          args: [serve, router, --listen, "0.0.0.0:7800"]
          envFrom: [configMapRef: { name: guildhall }, secretRef: { name: guildhall }]
          resources: { limits: { memory: 512Mi } }
          volumeMounts: [{ name: home, mountPath: /guildhall }, { name: no-workspaces, mountPath: /guildhall/workspaces }]
      volumes:
        - { name: home, persistentVolumeClaim: { claimName: home } }
        - { name: no-workspaces, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: router }
spec: { clusterIP: None, selector: { app.kubernetes.io/component: router }, ports: [{ name: grpc, port: 7800 }] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: router }
spec: { maxUnavailable: 1, selector: { matchLabels: { app.kubernetes.io/component: router } } }
