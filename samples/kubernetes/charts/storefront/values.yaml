# How many pods serve the page
replicaCount: 1

image:
  repository: busybox
  tag: 1.37.0

tenant:
  id: none
  name: A shop
  apiKey: ""
