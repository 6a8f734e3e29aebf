# What External Secrets 2.9.0 wrote for each spec. It read moto, through stores with the prefixes NAMESPACE/ (secrets)
# and /NAMESPACE/ (parameters), and a real API server (cluster). Every value was made up for the recording.
stored:
  db: {"versions": ["first", "{\"user\": \"app\", \"password\": \"p<&>\\u00e9ss\", \"port\": 5432, \"ratio\": 1.50, \"big\": 9007199254740993, \"huge\": 1e21, \"none\": null, \"on\": true, \"a.b\": \"dotted\", \"x y/z\": \"odd\", \"pool\": {\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}}"]}
  apps/db-orders: {"versions": ["one"], "env": "prod"}
  apps/db-billing: {"versions": ["two"], "env": "test"}
  apps/cache: {"versions": ["three"], "env": "prod"}
given: |
  {apiVersion: v1, kind: Secret, metadata: {name: db}, data: {blob: AP8=}, stringData: {user: app, tls.crt: "<c>\n", doc: "{\"user\": \"app\", \"password\": \"p<&>\\u00e9ss\", \"port\": 5432, \"ratio\": 1.50, \"big\": 9007199254740993, \"huge\": 1e21, \"none\": null, \"on\": true, \"a.b\": \"dotted\", \"x y/z\": \"odd\", \"pool\": {\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}}"}}
  ---
  {apiVersion: v1, kind: Secret, metadata: {name: db-orders, labels: {env: prod}}, stringData: {password: one, tls.crt: "<c>"}}
  ---
  {apiVersion: v1, kind: Secret, metadata: {name: db-billing, labels: {env: test}}, stringData: {password: two}}
cases:
  secrets:
    properties:
      spec: {"data": [{"secretKey": "all", "remoteRef": {"key": "db"}}, {"secretKey": "password", "remoteRef": {"key": "db", "property": "password"}}, {"secretKey": "port", "remoteRef": {"key": "db", "property": "port"}}, {"secretKey": "ratio", "remoteRef": {"key": "db", "property": "ratio"}}, {"secretKey": "big", "remoteRef": {"key": "db", "property": "big"}}, {"secretKey": "huge", "remoteRef": {"key": "db", "property": "huge"}}, {"secretKey": "none", "remoteRef": {"key": "db", "property": "none"}}, {"secretKey": "on", "remoteRef": {"key": "db", "property": "on"}}, {"secretKey": "a.b", "remoteRef": {"key": "db", "property": "a.b"}}, {"secretKey": "pool", "remoteRef": {"key": "db", "property": "pool"}}, {"secretKey": "pool.size", "remoteRef": {"key": "db", "property": "pool.size"}}, {"secretKey": "pool.hosts.0", "remoteRef": {"key": "db", "property": "pool.hosts.0"}}]}
      wrote:
        "a.b": "dotted"
        "all": "{\"user\": \"app\", \"password\": \"p<&>\\u00e9ss\", \"port\": 5432, \"ratio\": 1.50, \"big\": 9007199254740993, \"huge\": 1e21, \"none\": null, \"on\": true, \"a.b\": \"dotted\", \"x y/z\": \"odd\", \"pool\": {\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}}"
        "big": "9007199254740993"
        "huge": "1000000000000000000000"
        "none": ""
        "on": "true"
        "password": "p<&>\u00e9ss"
        "pool": "{\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}"
        "pool.hosts.0": "b<"
        "pool.size": "5"
        "port": "5432"
        "ratio": "1.5"
    extracted:
      spec: {"dataFrom": [{"extract": {"key": "db"}}, {"extract": {"key": "db", "property": "pool"}}]}
      wrote:
        "a.b": "dotted"
        "big": "9007199254740993"
        "hosts": "[\"b<\", \"a\"]"
        "huge": "1e21"
        "none": ""
        "on": "true"
        "password": "p<&>\u00e9ss"
        "pool": "{\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}"
        "port": "5432"
        "ratio": "1.50"
        "size": "5.0"
        "user": "app"
        "x_y_z": "odd"
    version:
      spec: {"data": [{"secretKey": "old", "remoteRef": {"key": "db", "version": "AWSPREVIOUS"}}]}
      wrote:
        "old": "first"
    by-name:
      spec: {"dataFrom": [{"find": {"path": "NAMESPACE/apps", "name": {"regexp": "/db-"}, "tags": {"env": "prod"}}}]}
      wrote:
        "NAMESPACE_apps_db-orders": "one"
    by-tags:
      spec: {"dataFrom": [{"find": {"path": "NAMESPACE/apps", "tags": {"env": "prod"}}, "rewrite": [{"regexp": {"source": "^.*/", "target": ""}}]}]}
      wrote:
        "cache": "three"
        "db-orders": "one"
  parameters:
    properties:
      spec: {"data": [{"secretKey": "all", "remoteRef": {"key": "db"}}, {"secretKey": "password", "remoteRef": {"key": "db", "property": "password"}}, {"secretKey": "port", "remoteRef": {"key": "db", "property": "port"}}, {"secretKey": "ratio", "remoteRef": {"key": "db", "property": "ratio"}}, {"secretKey": "big", "remoteRef": {"key": "db", "property": "big"}}, {"secretKey": "huge", "remoteRef": {"key": "db", "property": "huge"}}, {"secretKey": "none", "remoteRef": {"key": "db", "property": "none"}}, {"secretKey": "on", "remoteRef": {"key": "db", "property": "on"}}, {"secretKey": "a.b", "remoteRef": {"key": "db", "property": "a.b"}}, {"secretKey": "pool", "remoteRef": {"key": "db", "property": "pool"}}, {"secretKey": "pool.size", "remoteRef": {"key": "db", "property": "pool.size"}}, {"secretKey": "pool.hosts.0", "remoteRef": {"key": "db", "property": "pool.hosts.0"}}]}
      wrote:
        "a.b": "dotted"
        "all": "{\"user\": \"app\", \"password\": \"p<&>\\u00e9ss\", \"port\": 5432, \"ratio\": 1.50, \"big\": 9007199254740993, \"huge\": 1e21, \"none\": null, \"on\": true, \"a.b\": \"dotted\", \"x y/z\": \"odd\", \"pool\": {\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}}"
        "big": "9007199254740993"
        "huge": "1000000000000000000000"
        "none": ""
        "on": "true"
        "password": "p<&>\u00e9ss"
        "pool": "{\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}"
        "pool.hosts.0": "b<"
        "pool.size": "5"
        "port": "5432"
        "ratio": "1.5"
    extracted:
      spec: {"dataFrom": [{"extract": {"key": "db"}}, {"extract": {"key": "db", "property": "pool"}}]}
      wrote:
        "a.b": "dotted"
        "big": "9007199254740993"
        "hosts": "[\"b<\", \"a\"]"
        "huge": "1e21"
        "none": ""
        "on": "true"
        "password": "p<&>\u00e9ss"
        "pool": "{\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}"
        "port": "5432"
        "ratio": "1.50"
        "size": "5.0"
        "user": "app"
        "x_y_z": "odd"
    version:
      spec: {"data": [{"secretKey": "old", "remoteRef": {"key": "db", "version": "1"}}]}
      wrote:
        "old": "first"
    by-name:
      spec: {"dataFrom": [{"find": {"path": "/NAMESPACE/apps", "name": {"regexp": "/db-"}, "tags": {"env": "prod"}}}]}
      wrote:
        "_NAMESPACE_apps_db-billing": "two"
        "_NAMESPACE_apps_db-orders": "one"
    by-tags:
      spec: {"dataFrom": [{"find": {"path": "/NAMESPACE/apps", "tags": {"env": "prod"}}, "rewrite": [{"regexp": {"source": "^.*/", "target": ""}}]}]}
      wrote:
        "cache": "three"
        "db-orders": "one"
  cluster:
    properties:
      spec: {"data": [{"secretKey": "all", "remoteRef": {"key": "db"}}, {"secretKey": "crt", "remoteRef": {"key": "db", "property": "tls.crt"}}, {"secretKey": "pinned", "remoteRef": {"key": "db", "property": "user", "version": "7"}}, {"secretKey": "password", "remoteRef": {"key": "db", "property": "doc.password"}}, {"secretKey": "port", "remoteRef": {"key": "db", "property": "doc.port"}}, {"secretKey": "ratio", "remoteRef": {"key": "db", "property": "doc.ratio"}}, {"secretKey": "big", "remoteRef": {"key": "db", "property": "doc.big"}}, {"secretKey": "huge", "remoteRef": {"key": "db", "property": "doc.huge"}}, {"secretKey": "none", "remoteRef": {"key": "db", "property": "doc.none"}}, {"secretKey": "on", "remoteRef": {"key": "db", "property": "doc.on"}}, {"secretKey": "pool", "remoteRef": {"key": "db", "property": "doc.pool"}}, {"secretKey": "pool.size", "remoteRef": {"key": "db", "property": "doc.pool.size"}}, {"secretKey": "pool.hosts.0", "remoteRef": {"key": "db", "property": "doc.pool.hosts.0"}}]}
      wrote:
        "all": "{\"blob\":\"\\u0000\\ufffd\",\"doc\":\"{\\\"user\\\": \\\"app\\\", \\\"password\\\": \\\"p<&>\\\\u00e9ss\\\", \\\"port\\\": 5432, \\\"ratio\\\": 1.50, \\\"big\\\": 9007199254740993, \\\"huge\\\": 1e21, \\\"none\\\": null, \\\"on\\\": true, \\\"a.b\\\": \\\"dotted\\\", \\\"x y/z\\\": \\\"odd\\\", \\\"pool\\\": {\\\"size\\\": 5.0, \\\"hosts\\\": [\\\"b<\\\", \\\"a\\\"]}}\",\"tls.crt\":\"<c>\\n\",\"user\":\"app\"}"
        "big": "9007199254740993"
        "crt": "<c>\n"
        "huge": "1000000000000000000000"
        "none": ""
        "on": "true"
        "password": "p<&>\u00e9ss"
        "pinned": "app"
        "pool": "{\"size\": 5.0, \"hosts\": [\"b<\", \"a\"]}"
        "pool.hosts.0": "b<"
        "pool.size": "5"
        "port": "5432"
        "ratio": "1.5"
    extracted:
      spec: {"dataFrom": [{"extract": {"key": "db-orders"}}]}
      wrote:
        "password": "one"
        "tls.crt": "<c>"
    by-name:
      spec: {"dataFrom": [{"find": {"path": "ignored", "name": {"regexp": "^db-"}}}]}
      wrote:
        "db-billing": "{\"password\":\"two\"}"
        "db-orders": "{\"password\":\"one\",\"tls.crt\":\"<c>\"}"
    by-tags:
      spec: {"dataFrom": [{"find": {"name": {"regexp": "ignored"}, "tags": {"env": "prod"}}}]}
      wrote:
        "db-orders": "{\"password\":\"one\",\"tls.crt\":\"<c>\"}"
# It pushed Secret db-orders, to Secrets Manager as SecretBinary.
pushes:
  secrets:
    data: [{"match": {"secretKey": "password", "remoteRef": {"remoteKey": "value"}}}, {"match": {"remoteRef": {"remoteKey": "whole"}}}, {"match": {"secretKey": "tls.crt", "remoteRef": {"remoteKey": "fields", "property": "tls\\.crt"}}}]
    wrote:
      value: "one"
      whole: "{\"password\":\"one\",\"tls.crt\":\"<c>\"}"
      fields: "{\"tls.crt\":\"<c>\"}"
  parameters:
    data: [{"match": {"secretKey": "password", "remoteRef": {"remoteKey": "value", "property": "ignored"}}}, {"match": {"remoteRef": {"remoteKey": "whole"}}, "metadata": {"apiVersion": "kubernetes.external-secrets.io/v1alpha1", "kind": "PushSecretMetadata", "spec": {"encodeAsDecoded": true}}}]
    wrote:
      value: "one"
      whole: "{\"password\":\"one\",\"tls.crt\":\"<c>\"}"
