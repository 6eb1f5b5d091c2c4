# What every role's pod has.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment }
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: any }
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            enableServiceLinks: false
            # Longer than the 20 seconds that a role takes to drain.
            terminationGracePeriodSeconds: 35
            securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
            volumes: [{ name: tmp, emptyDir: {} }]
            containers:
              - name: guildhall
                image: guildhall
                ports: [{ name: grpc, containerPort: 7800 }]
                resources: { requests: { cpu: 100m, memory: 64Mi } }
                volumeMounts: [{ name: tmp, mountPath: /tmp }]
                startupProbe: { grpc: { port: 7800 }, periodSeconds: 1, failureThreshold: 90 }
                readinessProbe: { grpc: { port: 7800 }, periodSeconds: 5, timeoutSeconds: 3 }
                livenessProbe: { grpc: { port: 7800 }, periodSeconds: 20, timeoutSeconds: 5 }
                # Lets clients see the pod leave DNS before it stops taking calls.
                lifecycle: { preStop: { sleep: { seconds: 5 } } }
                securityContext:
                  { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
