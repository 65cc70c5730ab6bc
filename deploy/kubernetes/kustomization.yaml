apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, router.yaml]
images:
  # Set newName to where you have pushed the image.
  - {name: chiphours, newTag: 0.1.0}
