# More runtimes for one busy agent, scaled on that agent's queue alone. Put its id in place of `herald`.
resources: [pool.yaml]
components: [../pod]
