{{- $own := .Values.credentials }}
{{- if and $own.request $own.provider }}
{{- $cloud := get (.Files.Get "files/permissions.yaml" | fromYaml) $own.provider }}
{{- if not $cloud }}
{{- fail (printf "the Cloud Credential Operator makes no Secret for %s; create %s yourself" $own.provider $own.secret) }}
{{- end }}
{{- $spec := dict "apiVersion" "cloudcredential.openshift.io/v1" "kind" $cloud.kind }}
{{- $permissions := concat ($cloud.read | default list) (.Values.fix | empty | ternary list ($cloud.fix | default list)) }}
{{- if eq $own.provider "aws" }}
{{- $_ := set $spec "statementEntries" (list (dict "effect" "Allow" "action" $permissions "resource" "*")) }}
{{- else if $permissions }}
{{- $_ := set $spec "permissions" $permissions }}
{{- end }}
apiVersion: cloudcredential.openshift.io/v1
kind: CredentialsRequest
{{ include "auditor.metadata" (list (include "auditor.requestName" .) "openshift-cloud-credential-operator") }}
spec:
  secretRef: {name: {{ include "auditor.credentialsSecret" . | quote }}, namespace: machine-auditor}
  serviceAccountNames: [machine-auditor]
  {{- if $own.tokenAudience }}
  cloudTokenPath: /var/run/secrets/openshift/serviceaccount/token
  {{- end }}
  providerSpec:
    {{- merge (deepCopy $own.providerSpec) $spec | toYaml | nindent 4 }}
{{- end }}
