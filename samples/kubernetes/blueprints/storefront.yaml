# Infrastructure, and the application on it. It makes real objects, in the cluster of the shell that
# launches it, or of the agent that runs it.
#
#   tenant ─── storefront
spec_version: 2
description: A Helm release that is configured by a Terragrunt unit's outputs
metadata:
  display-name: Storefront on Kubernetes
  blueprint-labels: [sample, kubernetes]

duration: {default: 4h, max: 1w}

inputs:
  shop:
    description: The name on the page
    default: Corner shop
  replicas:
    type: number
    default: 1

outputs:
  tenant:
    value: << .grains.tenant.outputs.id >>
  visit:
    value: kubectl port-forward -n << .grains.storefront.outputs.namespace >> service/storefront 8080:80

grains:
  tenant:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: live/tenant}
      inputs:
        - name: << .inputs.shop >>
      outputs: [id, name, api_key]

  storefront:
    kind: helm
    depends-on: tenant
    spec:
      source: {path: charts/storefront}
      release: storefront
      target-namespace: shop-<< .envId >>
      create-namespace: true
      # A dot leads into a map of the chart's values. The key stays masked, since its output is sensitive.
      inputs:
        - replicaCount: << .inputs.replicas >>
        - tenant.id: << .grains.tenant.outputs.id >>
        - tenant.name: << .grains.tenant.outputs.name >>
        - tenant.apiKey: << .grains.tenant.outputs.api_key >>
      outputs: [namespace]
