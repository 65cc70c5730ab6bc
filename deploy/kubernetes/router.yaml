# Two routers before every ready pod that is labelled app=vllm. The Secret chiphours-router holds CHIPHOURS_API_KEY.
apiVersion: v1
kind: Service
metadata: {name: chiphours-replicas}
spec:
  # With no address of its own, its name resolves to those of the pods.
  clusterIP: None
  selector: {app: vllm}
  ports: [{name: http, port: 8000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chiphours-router}
spec:
  replicas: 2
  selector: {matchLabels: {app: chiphours-router}}
  template:
    metadata: {labels: {app: chiphours-router}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 320
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: chiphours-router}}
      containers:
        - name: router
          image: chiphours
          args: [route, "--listen=:9481", "--backend=dns+http://chiphours-replicas:8000", --log-format=json, --access-log=-]
          envFrom: [{secretRef: {name: chiphours-router}}]
          ports: [{name: http, containerPort: 9481}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          # It goes on taking requests until the Service has stopped sending them.
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          resources: {requests: {cpu: 500m, memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: chiphours-router}
spec:
  selector: {app: chiphours-router}
  ports: [{name: http, port: 9481, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: chiphours-router}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: chiphours-router}}
