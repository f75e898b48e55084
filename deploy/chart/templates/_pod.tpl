{{- define "auditor.pod" -}}
{{- $v := .Values }}
{{- $isDaemon := eq $v.mode "daemon" }}
{{- $tlsSecret := include "auditor.tlsSecret" . }}
{{- $caBundle := include "auditor.caBundle" . -}}
metadata:
  labels:
    {{- include "auditor.selector" . | nindent 4 }}
  annotations:
    checksum/config: {{ include "auditor.config" . | sha256sum }}
    {{- if $v.openshift }}
    openshift.io/required-scc: restricted-v2
    {{- end }}
spec:
  serviceAccountName: machine-auditor
  restartPolicy: {{ ternary "Always" "Never" $isDaemon }}
  # A write that has begun is finished before the auditor stops.
  terminationGracePeriodSeconds: 60
  # The Service's variables would share the prefix of the auditor's own.
  enableServiceLinks: false
  # No user or group: restricted-v2 assigns them, and elsewhere the image's are used.
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  {{- range $key, $value := pick $v "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{- dict $key $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with $v.image.pullSecrets }}
  imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
  {{- end }}
  containers:
  - name: auditor
    {{- if $v.image.digest }}
    image: {{ printf "%s@%s" $v.image.repository $v.image.digest | quote }}
    {{- else }}
    image: {{ printf "%s:%s" $v.image.repository ($v.image.tag | default .Chart.AppVersion) | quote }}
    {{- end }}
    imagePullPolicy: {{ $v.image.pullPolicy }}
    args:
    {{- if $isDaemon }}
    - serve
    - {{ ternary "--listen=[::]:9797" "--listen=0.0.0.0:9797" $v.ipv6 | quote }}
    {{- if $v.openPage }}
    - --open-page
    {{- end }}
    {{- if $tlsSecret }}
    - --metrics-tls=/etc/machine-auditor/tls
    - {{ ternary "--metrics-listen=[::]:9798" "--metrics-listen=0.0.0.0:9798" $v.ipv6 | quote }}
    {{- end }}
    {{- else }}
    - audit
    - --output=json
    - --log-format=json
    {{- end }}
    - --remember
    - {{ printf "--schedule=%s" $v.schedule | quote }}
    {{- with $v.fix }}
    - --fix{{ if kindIs "slice" . }}={{ join "," . }}{{ end }}
    {{- end }}
    {{- with $v.machineNamespace }}
    - --namespace={{ . }}
    {{- end }}
    {{- if not $v.cloud.enabled }}
    - --no-cloud
    {{- end }}
    {{- if $v.workloadClusters }}
    - --workload-clusters
    {{- end }}
    {{- range $v.extraArgs }}
    - {{ quote . }}
    {{- end }}
    env:
    - {name: MACHINE_AUDITOR_CONFIG, value: /etc/machine-auditor/config/config.yaml}
    {{- if not $isDaemon }}
    - {name: MACHINE_AUDITOR_FOLLOW_UP, value: 4m}
    {{- end }}
    {{- with $v.pushGateway.url }}
    - {name: MACHINE_AUDITOR_PUSH_GATEWAY, value: {{ quote . }}}
    {{- end }}
    {{- with $v.pushGateway.secret }}
    - name: MACHINE_AUDITOR_PUSH_GATEWAY
      valueFrom:
        secretKeyRef: {name: {{ quote . }}, key: url}
    {{- end }}
    {{- with include "auditor.pushAs" . }}
    - {name: MACHINE_AUDITOR_PUSH_AS, value: {{ quote . }}}
    {{- end }}
    {{- if $caBundle }}
    - {name: SSL_CERT_FILE, value: /etc/machine-auditor/trust/ca-bundle.crt}
    {{- end }}
    {{- with $v.proxy.httpProxy }}
    - {name: HTTP_PROXY, value: {{ quote . }}}
    {{- end }}
    {{- with $v.proxy.httpsProxy }}
    - {name: HTTPS_PROXY, value: {{ quote . }}}
    {{- end }}
    {{- if or $v.proxy.httpProxy $v.proxy.httpsProxy }}
    - {name: NO_PROXY, value: {{ list ".svc" ".cluster.local" $v.proxy.noProxy | compact | join "," | quote }}}
    {{- end }}
    {{- if $isDaemon }}
    ports:
    - {name: http, containerPort: 9797}
    {{- if $tlsSecret }}
    - {name: https, containerPort: 9798}
    {{- end }}
    livenessProbe:
      httpGet: {path: /healthz, port: http}
      timeoutSeconds: 5
    readinessProbe:
      httpGet: {path: /readyz, port: http}
      timeoutSeconds: 5
    {{- end }}
    resources:
      {{- toYaml $v.resources | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - {name: config, mountPath: /etc/machine-auditor/config, readOnly: true}
    {{- if $caBundle }}
    - {name: trust, mountPath: /etc/machine-auditor/trust, readOnly: true}
    {{- end }}
    {{- if $tlsSecret }}
    - {name: tls, mountPath: /etc/machine-auditor/tls, readOnly: true}
    {{- end }}
    {{- if $v.credentials.provider }}
    - {name: credentials, mountPath: /etc/machine-auditor/credentials, readOnly: true}
    {{- end }}
    {{- if $v.credentials.tokenAudience }}
    - {name: token, mountPath: /var/run/secrets/openshift/serviceaccount, readOnly: true}
    {{- end }}
  volumes:
  - name: config
    configMap: {name: machine-auditor-config}
  {{- with $tlsSecret }}
  - name: tls
    secret: {secretName: {{ quote . }}}
  {{- end }}
  {{- with $caBundle }}
  - name: trust
    configMap:
      name: {{ quote . }}
      # Naming the key keeps the pod waiting until the bundle is there.
      items:
      - {key: ca-bundle.crt, path: ca-bundle.crt}
  {{- end }}
  {{- if $v.credentials.provider }}
  - name: credentials
    secret: {secretName: {{ include "auditor.credentialsSecret" . | quote }}}
  {{- end }}
  {{- with $v.credentials.tokenAudience }}
  - name: token
    projected:
      sources:
      - serviceAccountToken: {audience: {{ quote . }}, path: token}
  {{- end }}
{{- end }}
