{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "sewerlens.name" . }}
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "sewerlens.selector" (list . "server") | nindent 6 }}
  # With no egress rule, a server can open no connection at all.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8001}]
      from:
        # The release's own test pods. An empty list would admit everyone.
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sewerlens
              app.kubernetes.io/instance: {{ quote .Release.Name }}
        {{- range .Values.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
        {{- if .Values.loadBalancer.enabled }}
        {{- range .Values.loadBalancer.sourceRanges }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
        {{- end }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 8002}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
