# Our own pods reach each other, and Prometheus reaches the metrics. Nothing else comes in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: inside }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/name: guildhall } }
  ingress:
    - from: [podSelector: { matchLabels: { app.kubernetes.io/name: guildhall } }]
    - from: [namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }]
      ports: [port: 7800]
---
# The HTTP API and the console are open to namespaces that carry this label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: http }
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: gateway } }
  ingress:
    - from: [namespaceSelector: { matchLabels: { guildhall/client: "true" } }]
      ports: [port: 7700]
---
# These have no business outside the cluster. With a managed Redis, add its address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: no-way-out }
spec:
  podSelector:
    matchExpressions: [{ key: app.kubernetes.io/component, operator: In, values: [router, scorer, redis] }]
  policyTypes: [Egress]
  egress:
    - to: [namespaceSelector: {}]
