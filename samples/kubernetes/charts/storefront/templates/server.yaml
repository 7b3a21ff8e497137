apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 65534}
      containers:
        - name: web
          image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
          command: [httpd, -f, -p, "8080", -h, /www]
          envFrom:
            - secretRef: { name: {{ .Release.Name }} }
          readinessProbe:
            httpGet: {path: /, port: 8080}
          volumeMounts:
            - {name: page, mountPath: /www}
      volumes:
        - name: page
          configMap: { name: {{ .Release.Name }} }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: { app: {{ .Release.Name }} }
  ports:
    - {port: 80, targetPort: 8080}
