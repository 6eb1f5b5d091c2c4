# docs/kubernetes.md says which Secrets to make first.
namespace: guildhall
resources:
  - roles
  - storage.yaml
  - network.yaml
  # - pool
labels:
  - pairs: { app.kubernetes.io/name: guildhall }
    includeTemplates: true
images:
  - { name: guildhall, newName: registry.example.com/guildhall, newTag: 0.1.0 }
configMapGenerator:
  - name: guildhall
    literals:
      - GUILDHALL_HTTP_ADDR=0.0.0.0:7700
      - GUILDHALL_GATEWAY_ADDR=gateway:7800
      - GUILDHALL_ROUTER_ADDR=router:7800
      - GUILDHALL_RUNTIME_ADDR=runtime:7800
      - GUILDHALL_TOOLS_ADDR=tools:7800
      - GUILDHALL_MEMORY_ADDR=memory:7800
      - GUILDHALL_SCORER_ADDR=scorer:7800
      - GUILDHALL_WORKFLOW_ADDR=workflow:7800
