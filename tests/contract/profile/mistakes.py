"""Profiles that must be refused, as (spec, the start of the message). The cluster tests give them to the CRD, too."""

from webhook.kube import documents


def _table(text):
    rows = [line.rpartition("  => ") for line in text.strip().splitlines()]
    return [(documents.parse(spec.encode(), "spec")[0], message) for spec, _, message in rows]


REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def _node_term(term):
    return f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{term}]}}}}}}"


def _pod_term(term):
    return f"affinity: {{podAffinity: {{{REQUIRED}: [{term}]}}}}"


NODE_TERM = f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"
POD_TERM = f"affinity.podAffinity.{REQUIRED}[0]"

REFUSED_BY_THE_CRD = _table(rf"""
nodeSelecter: {{}}  => nodeSelecter: unknown field (did you mean nodeSelector?)
node_selector: {{}}  => node_selector: unknown field (did you mean nodeSelector?)
security: {{runAsuser: 1}}  => security.runAsuser: unknown field (did you mean runAsUser?)
s3: {{bucket: a}}  => s3.bucket: unknown field; the fields here are secretName, endpoint, region
mode: Report  => mode: must be 'apply' or 'report' (did you mean report?)
priority: "1"  => priority: must be a whole number
priority: true  => priority: must be a whole number
resourceEnv: "true"  => resourceEnv: must be true or false
selector: {{team: vision}}  => selector.team: unknown field
selector: {{matchExpressions: [{{key: a, operator: In}}]}}  => selector.matchExpressions[0]: Exists and DoesNotExist
labels: {{a b: c}}  => labels['a b']: each key must be a label key
labels: {{a: b c}}  => labels.a: must be text with a macro in it, or a label value
labels: {{trialhook.dev/inject: "false"}}  => labels['trialhook.dev/inject']: of the trialhook.dev/ labels
labels: {{job-name: a}}  => labels.job-name: job-name, controller-uid
annotations: {{trialhook.dev/original: a}}  => annotations['trialhook.dev/original']: trialhook.dev/ annotations belong
annotations: {{kubectl.kubernetes.io/default-container: a}}  => annotations['kubectl.kubernetes.io/default-container']
annotations: {{container.apparmor.security.beta.kubernetes.io/a: unconfined}}  => annotations['container.apparmor.
annotations: {{seccomp.security.alpha.kubernetes.io/pod: unconfined}}  => annotations['seccomp.security.
env: {{A: hunter2}}  => env: must be a list
env: [{{name: A, value: 1}}]  => env[0].value: must be text, but YAML reads it as a number; put it in quotes
env: [{{name: A=hunter2}}]  => env[0].name: must be a variable's name
env: [{{value: hunter2}}]  => env[0].name: is required
env: [{{name: A}}, {{name: A, value: hunter2}}]  => env: the name 'A' is there 2 times
env: [{{name: A, value: hunter2, valueFrom: {{secretKeyRef: {{name: a, key: b}}}}}}]  => env[0]: set value or valueFrom
env: [{{name: A, valueFrom: {{}}}}]  => env[0].valueFrom: set exactly one of fieldRef,
env: [{{name: A, valueFrom: {{fieldRef: {{fieldPath: spec.hostname}}}}}}]  => env[0].valueFrom.fieldRef.fieldPath: must
env: [{{name: A, valueFrom: {{secretKeyRef: {{name: a, key: ..b}}}}}}]  => env[0].valueFrom.secretKeyRef.key: must
envFrom: [{{secretRef: {{name: a}}, configMapRef: {{name: a}}}}]  => envFrom[0]: set exactly one of
wandb: {{apiKeySecret: {{name: Keys}}}}  => wandb.apiKeySecret.name: must be a name of lower-case letters
security: {{level: restrictd}}  => security.level: must be 'none', 'compatible', 'hardened' or 'restricted' (did
security: {{runAsUser: -1}}  => security.runAsUser: must be at least 0
security: {{fsGroup: 2147483648}}  => security.fsGroup: must be at most 2147483647
security: {{level: restricted, runAsUser: 0}}  => security: the level restricted forbids root
serviceAccount: {{default: a, allowed: [b]}}  => serviceAccount: the default is not among those allowed
resources: {{requests: {{memory: 2GB}}}}  => resources.requests.memory: '2GB' is not a quantity
resources: {{limits: {{cpu: -1}}}}  => resources.limits.cpu: must be at least 0
resources: {{limits: {{cpu: "1e999999999"}}}}  => resources.limits.cpu: '1e999999999' is not a quantity
nodeSelector: {{spot: yes}}  => nodeSelector.spot: must be text, but YAML reads it as true or false; put it in quotes
nodeSelector: {{pool: "${{trial}}"}}  => nodeSelector.pool: must be a label value
{_node_term("")}  => {NODE_TERM}: must not be empty
{_node_term("{matchExpressions: [{key: a, operator: Gt, values: [b]}]}")}  => {NODE_TERM}[0].matchExpressions[0]: Gt
{_node_term("{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}")}  => {NODE_TERM}[0].matchFields[0]
affinity: {{nodeAffinity: {{{PREFERRED}: [{{weight: 0, preference: {{}}}}]}}}}  => affinity.nodeAffinity.{PREFERRED}[0]
{_pod_term("{labelSelector: {}}")}  => {POD_TERM}.topologyKey: is required
{_pod_term("{topologyKey: a, matchLabelKeys: [b]}")}  => {POD_TERM}: matchLabelKeys and mismatchLabelKeys need
tolerations: [{{effect: NoSchedule}}]  => tolerations[0]: without a key the operator must be Exists
tolerations: [{{key: a, operator: Exists, value: b}}]  => tolerations[0]: the operator Exists takes no value
tolerations: [{{key: a, tolerationSeconds: 1}}]  => tolerations[0]: tolerationSeconds needs the effect NoExecute
preemption: {{mode: avoid}}  => preemption.mode: must be 'none', 'allow', 'constrain' or 'prevent'
job: {{restartPolicy: Always}}  => job.restartPolicy: must be 'Never' or 'OnFailure'
timeout: 2d  => timeout: '2d' is not a duration; write one like 90s, 1h30m or 48h
timeout: 3600  => timeout: must be a duration with a unit
timeout: 0s  => timeout: must be a duration from 1s
volumes: [{{name: a, emptyDir: {{}}, secret: {{secretName: a}}}}]  => volumes[0]: set at most one of
volumes: [{{name: a.b, emptyDir: {{}}}}]  => volumes[0].name: must be a name of lower-case letters
volumes: [{{name: trialhook-code, emptyDir: {{}}}}]  => volumes[0]: names that start with trialhook- are ours
volumes: [{{name: a, emptyDir: {{}}}}, {{name: a, emptyDir: {{}}}}]  => volumes: the name 'a' is there 2 times
volumes: [{{name: a, secret: {{secretName: a, defaultMode: 644}}}}]  => volumes[0].secret.defaultMode: must be at most
volumes: [{{name: a, hostPath: {{path: /a/../b}}}}]  => volumes[0].hostPath.path: must be an absolute path
volumeMounts: [{{name: a, mountPath: data}}]  => volumeMounts[0].mountPath: must be an absolute path
volumeMounts: [{{name: a, mountPath: /a, subPath: ../b}}]  => volumeMounts[0].subPath: must be a relative path
volumeMounts: [{{name: a, mountPath: /a, subPath: b, subPathExpr: c}}]  => volumeMounts[0]: set subPath or subPathExpr
volumeMounts: [{{name: a, mountPath: /a, mountPropagation: Bidirectional}}]  => volumeMounts[0].mountPropagation: must
volumeMounts: [{{name: a, mountPath: /a}}, {{name: b, mountPath: /a}}]  => volumeMounts: the mountPath '/a' is there
code: {{subPath: a}}  => code.claimName: is required
code: {{claimName: a, subPath: "/${{trial}}"}}  => code.subPath: must be a relative path
command: {{default: python train.py}}  => command.default: must be a list
metrics: {{names: [top=1]}}  => metrics.names[0]: must be a metric's name
metrics: {{path: /metrics.log}}  => metrics: the path must be a file in a directory below /
metrics: {{format: json, patterns: ["(a)(b)"]}}  => metrics: patterns read text
metrics: {{stopWhen: [{{name: a, comparison: less, value: "1"}}]}}  => metrics.stopWhen[0].value: must be a number
metrics: {{mlflow: {{uri: "mlflow:5000"}}}}  => metrics.mlflow.uri: must be a URL
""")

# A schema cannot tell these, so the webhook skips them with a warning.
REFUSED_BY_US_ALONE = _table(rf"""
resources: {{limits: {{gpu: 1}}}}  => resources.limits.gpu: unknown resource
resources: {{limits: {{memroy: 1G}}}}  => resources.limits.memroy: unknown resource (did you mean memory?)
resources: {{limits: {{nvidia.com/gpu: 0.5}}}}  => resources.limits['nvidia.com/gpu']: must be a whole number
resources: {{limits: {{hugepages-2Mi: 3Mi}}}}  => resources.limits.hugepages-2Mi: must be a multiple of the page size
env: [{{name: A, valueFrom: {{resourceFieldRef: {{resource: limits.cpu, divisor: 1Mi}}}}}}]  => env[0].valueFrom
{_pod_term("{topologyKey: a, labelSelector: {matchLabels: {b: c}}, matchLabelKeys: [b]}")}  => {POD_TERM}: name each
metrics: {{patterns: ["(a)(b"]}}  => metrics.patterns[0]: must be a regular expression
metrics: {{patterns: ["(a)(b{{99999999999}})"]}}  => metrics.patterns[0]: must be a regular expression
metrics: {{patterns: ["loss=(.*)"]}}  => metrics.patterns[0]: must have two groups
""")
