# The Services are headless: a client resolves the name again every two seconds, and spreads calls over the pods.
resources: [gateway.yaml, router.yaml, runtime.yaml, tools.yaml, memory.yaml, scorer.yaml, workflow.yaml]
components: [../pod]
