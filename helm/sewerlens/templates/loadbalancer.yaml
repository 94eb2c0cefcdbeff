{{- if .Values.loadBalancer.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sewerlens.name" . }}-external
  labels: {{- include "sewerlens.labels" (list . "load-balancer") | nindent 4 }}
  annotations: {{ toJson .Values.loadBalancer.annotations }}
spec:
  type: LoadBalancer
  loadBalancerSourceRanges: {{ toJson .Values.loadBalancer.sourceRanges }}
  # Keeps the caller's address, which the NetworkPolicy checks.
  externalTrafficPolicy: Local
  selector: {{- include "sewerlens.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
{{- end }}
