apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.html: {{ printf "<h1>%s</h1><p>Tenant %s</p>" (html .Values.tenant.name) .Values.tenant.id | quote }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  API_KEY: {{ .Values.tenant.apiKey | b64enc | quote }}
