# Headless, so that a client sees every pod. Through a cluster IP, gRPC would stick to one.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sewerlens.name" . }}
  labels: {{- include "sewerlens.labels" (list . "server") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "sewerlens.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
    - {name: metrics, port: 8002, targetPort: metrics}
