# What External Secrets 2.9.0 wrote for each spec, from a Vault with these secrets in a KV v2 engine at NAMESPACE.
# Every value was made up for the recording.
stored:
  db: {data: {user: app, password: "p<&>ss", port: 5432, none: null, pool: {size: 5}}}
  apps/db-orders: {data: {password: one}, tags: {env: prod}}
  apps/db-billing: {data: {password: two, user: billing}, tags: {env: test}}
  apps/eu/db-stock: {data: {password: three}, tags: {env: prod}}
  apps/cache: {data: {password: four}}
  apps/db-gone: {data: {password: five}, tags: {env: prod}, deleted: true}
  keystore: {data: {p12: "MIIFnAIBAzCCBVIGCSqGSIb3DQEHAaCCBUMEggU/MIIFOzCCA/IGCSqGSIb3DQEHBqCCA+MwggPfAgEAMIID2AYJKoZIhvcNAQcBMFcGCSqGSIb3DQEFDTBKMCkGCSqGSIb3DQEFDDAcBAhGpf+Ha2cYowICCAAwDAYIKoZIhvcNAgkFADAdBglghkgBZQMEASoEEC5lntmrduCw5zXpZeGadZCAggNwfuCxFTGWNc0KQ3FxsojMJIjafip4O+5HtCC8VVd5PQtzMYIZff5NNFzlgNVXFqdOPf6Aw+T9WQQOLpqRVLBu2t6Fui6gB0tIo/SwGbAHX9gJGN6FFkfLUh+hrUWMyyVHOq0U2JbKxEVrCubqmNhcbC29BW6sTbIE1bAgDSc1KFEb0Q66u9u8XiCFRUHw+Ea/4qNCNyWcyNfn9J/5GM9XgM/nlovyl4vBVEG25H/AQo6eH3yeANY4EbQaJA03IdSwS/hGKM8IdBjEP+B1lwW4/0++IWiH/FxRxx7pFwzHH/TgXCm7Qx2TV+9e4FeVvfajavZlwwe3wq8PmVNvI4yit6rr6YCTgSuNu9636oLhmmPA62bt6LbUpKp5fYfxydANprYi5/zR5KtxrPN21dCVWkq1KnveBOmefK1mGLOXpnJFEER/vHJn//yVtlIphd21GTcjxkh5V7kwFsXICxIjspIkx09w3dwcCI5EnfH0aXMaj2aj3VeJUw5pbhGV0dTPgKzBlQq6RHh7p5p6H3/yBlEGNCS0WP36O1+6nubZJlrMQVMUq0x+r/pApo7ojtA/1BxcRJwryX+TLeudnvG4xrgZd9aqRKgk5bArt6xgllJQYTqLIGtQKzDqxFyW0X+449znlf/l88d6a/Cz5kKILpu9eigY/Jrmi2BIGO1UCH38Efp6GXzLdVh1FBEERABxOIMn8O1IxcVxdezLSgZBygbVgaakelet8M6O2/e2LCZFPf6BYF1029f9OG08LKV6EtZQhIV7iB3Wl4u+FjmokwA0n4P6fikp9Brg27Vvooo/dfptLe5ygJf4wD3mUF7G5rrToI/ue4P8rhz+hc3Y8xvcoh+PBbN4cukk/S1EYGRS+0oHw+/O1CnhWr6WsIW35o+27L5eITMnckk738S5ybaHq+jLyOafgjbpZKb6O1tb/qgXzxAj2UxXSSCbfR60Wsy0p8AfsAxSaFfholyYHi0sjM/6TlmXWaSu2sFhUoqaRIEyJld++moiH/gwxdSLoxkjuZEVg48YqK6be4HvH+xbUu04WtgHAOrcyFeYzb20qEEffKwDVSGxKCA8+k3tnGl/2RzPVvPCSiN0YrHpyYw0zr3J/25TGw0Xa5rQNA09kuOo20KE07L5537dZDgdin3bpyA1m+wPLfmQEl5crzCCAUEGCSqGSIb3DQEHAaCCATIEggEuMIIBKjCCASYGCyqGSIb3DQEMCgECoIHvMIHsMFcGCSqGSIb3DQEFDTBKMCkGCSqGSIb3DQEFDDAcBAjVrmQpNXrknwICCAAwDAYIKoZIhvcNAgkFADAdBglghkgBZQMEASoEELyoq7m0DOPDRuBcPIVY7KAEgZDroY/pSd5sFj3a+gqaQd2wKmFTl24NmlgDmpCtQCu9tzKt8YmrG5vGGpawcrFxjQOcVuLLmiUDWsuFZBTzOt8Dzh1Eo0e7/BJDXoNC+UC/Mx5J/FBnmPKmoLRy6ap7C3xP3RR6PSfIEY4f3Zpg8IU2EYOCk5jaIhUmU0VpsSS+YPU2XaBFTbnN6NCWS1LUuFExJTAjBgkqhkiG9w0BCRUxFgQU96opRzivF5+lnyoiMlpuc9a1oBwwQTAxMA0GCWCGSAFlAwQCAQUABCA4FNLiJ0JuKu72kWaXdN27bJUe3BhGWyqI2eUOZfAX7QQI3gpcvk9D154CAggA"}}
given: |
  {apiVersion: v1, kind: ConfigMap, metadata: {name: templates}, data: {app.yaml: "user: {{ .user | quote }}\n", both: first, unused: x}}
  ---
  {apiVersion: v1, kind: Secret, metadata: {name: private-templates}, stringData: {dsn: "{{ .user }}:{{ .password }}", both: second}}
  ---
  {apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: plain}, spec: {length: 20}}
  ---
  {apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: encoded}, spec: {length: 32, encoding: base64, allowRepeat: true, secretKeys: [a, b]}}
  ---
  {apiVersion: generators.external-secrets.io/v1alpha1, kind: UUID, metadata: {name: id}, spec: {}}
  ---
  {apiVersion: generators.external-secrets.io/v1alpha1, kind: SSHKey, metadata: {name: deploy}, spec: {keyType: ecdsa, comment: deploy}}
  ---
  {apiVersion: generators.external-secrets.io/v1alpha1, kind: ClusterGenerator, metadata: {name: NAMESPACE},
   spec: {kind: Password, generator: {passwordSpec: {length: 8, encoding: hex}}}}
cases:
  whole:
    spec: {"data": [{"secretKey": "db.json", "remoteRef": {"key": "db"}}]}
    wrote:
      "db.json": "{\"none\":null,\"password\":\"p\\u003c\\u0026\\u003ess\",\"pool\":{\"size\":5},\"port\":5432,\"user\":\"app\"}"
  found-by-name:
    spec: {"dataFrom": [{"find": {"path": "apps", "name": {"regexp": "^apps/(eu/)?db-"}, "tags": {"env": "ignored"}}}]}
    wrote:
      "apps_db-billing": "{\"password\":\"two\",\"user\":\"billing\"}"
      "apps_db-orders": "{\"password\":\"one\"}"
      "apps_eu_db-stock": "{\"password\":\"three\"}"
  found-by-tags:
    spec: {"dataFrom": [{"find": {"tags": {"env": "prod"}}, "rewrite": [{"regexp": {"source": "^.*/db-(.*)$", "target": "DB_$1"}}]}]}
    wrote:
      "DB_orders": "{\"password\":\"one\"}"
      "DB_stock": "{\"password\":\"three\"}"
  rewritten:
    spec: {"dataFrom": [{"extract": {"key": "db"}, "rewrite": [{"regexp": {"source": "^p(.)", "target": "P-${1}"}}, {"regexp": {"source": "-", "target": "."}}, {"transform": {"template": "app_{{ .value }}_v1"}}]}]}
    wrote:
      "app_P.assword_v1": "p<&>ss"
      "app_P.ool_v1": "{\"size\":5}"
      "app_P.ort_v1": "5432"
      "app_none_v1": ""
      "app_user_v1": "app"
  templates-from:
    spec: {"dataFrom": [{"extract": {"key": "db"}}], "target": {"template": {"data": {"own": "{{ .port }}"}, "templateFrom": [{"configMap": {"name": "templates", "items": [{"key": "app.yaml"}, {"key": "both"}]}}, {"secret": {"name": "private-templates", "items": [{"key": "dsn"}, {"key": "both"}]}}]}}}
    wrote:
      "app.yaml": "user: \"app\"\n"
      "both": "second"
      "dsn": "app:p<&>ss"
      "own": "5432"
  functions:
    spec: {"dataFrom": [{"extract": {"key": "db"}}, {"extract": {"key": "keystore", "decodingStrategy": "Base64"}}], "target": {"template": {"data": {"yaml": "{{ .pool | fromJson | merge (dict \"user\" .user \"list\" (list 1 \"a: b\")) | toYaml }}", "regex": "{{ regexReplaceAll \"[<>&]+\" .password \"_\" | title }}", "htpasswd": "{{ htpasswd .user .password \"sha\" }}", "chain": "{{ .p12 | pkcs12certPass \"changeit\" }}", "leaf": "{{ .p12 | pkcs12certPass \"changeit\" | filterCertChain \"leaf\" }}", "key": "{{ .p12 | pkcs12keyPass \"changeit\" | filterPEM \"PRIVATE KEY\" | sha256sum }}", "lists": "{{ keys (dict \"b\" 1 \"a\" 2) | sortAlpha | without | join \",\" }} {{ (fromYaml \"a: 1000000\").a }}"}}}}
    wrote:
      "chain": "-----BEGIN CERTIFICATE-----\nMIIBYzCCAQigAwIBAgIUV1ZqN5Cd8Z/lcG9poyb4UH3cCvAwCgYIKoZIzj0EAwIw\nDTELMAkGA1UEAwwCY2EwIBcNMjYxMjI5MDUwODMyWhgPMjA1MTA4MjAwNTA4MzJa\nMA8xDTALBgNVBAMMBHNob3AwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATv8TOv\nUb1OOHTLDu0p/H3oxUm8VMXiAHYSif1hWlDZrWHnATZXyBGlEo2Ml0n8fWN4PnGC\n93Lwdg/Jo90Dtbm1o0IwQDAdBgNVHQ4EFgQUWBnyG2rTX/yoWLOt2DriTzKL7Zsw\nHwYDVR0jBBgwFoAUuK87NLtz3qExY+ifI9F3ANuA+5UwCgYIKoZIzj0EAwIDSQAw\nRgIhAMLnEiW7nVfKh1k3om/w1DXKCIdaijOhkD7oud/JgTcoAiEA80XNTT8BMIL2\nBmGhRhS+wQco/Z1jHyjrG4SXcTNAmmk=\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\nMIIBcDCCARegAwIBAgIUdQvY0nFHcvRYOErqw+07Ru6X324wCgYIKoZIzj0EAwIw\nDTELMAkGA1UEAwwCY2EwIBcNMjYxMjI5MDUwNzQyWhgPMjA1MTA4MjAwNTA3NDJa\nMA0xCzAJBgNVBAMMAmNhMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEgZzEU0kv\n7Afi8/dLbAkh9Y22WtJoqqGDoGXc7GoaG+pVvTZSUaIA6y4x6YK+csHoHYB23ArO\nxvMX6H9VoRSKm6NTMFEwHQYDVR0OBBYEFLivOzS7c96hMWPonyPRdwDbgPuVMB8G\nA1UdIwQYMBaAFLivOzS7c96hMWPonyPRdwDbgPuVMA8GA1UdEwEB/wQFMAMBAf8w\nCgYIKoZIzj0EAwIDRwAwRAIgZsR/1t/V4r1z6xa5RffXcjQJpQfVoewQO1YxbyAv\n61QCIB2U+dOTRkiL7nlGfZYEqLcqMJW7awu1yg7QyXDjvVKs\n-----END CERTIFICATE-----\n"
      "htpasswd": "app:{SHA}eo57pnkuHtLDmytJrabfrkCFktY="
      "key": "071ceaf3d47c52099fabbdc1a8920a41ecaf2e974369611d52655531e8151b48"
      "leaf": "-----BEGIN CERTIFICATE-----\nMIIBYzCCAQigAwIBAgIUV1ZqN5Cd8Z/lcG9poyb4UH3cCvAwCgYIKoZIzj0EAwIw\nDTELMAkGA1UEAwwCY2EwIBcNMjYxMjI5MDUwODMyWhgPMjA1MTA4MjAwNTA4MzJa\nMA8xDTALBgNVBAMMBHNob3AwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATv8TOv\nUb1OOHTLDu0p/H3oxUm8VMXiAHYSif1hWlDZrWHnATZXyBGlEo2Ml0n8fWN4PnGC\n93Lwdg/Jo90Dtbm1o0IwQDAdBgNVHQ4EFgQUWBnyG2rTX/yoWLOt2DriTzKL7Zsw\nHwYDVR0jBBgwFoAUuK87NLtz3qExY+ifI9F3ANuA+5UwCgYIKoZIzj0EAwIDSQAw\nRgIhAMLnEiW7nVfKh1k3om/w1DXKCIdaijOhkD7oud/JgTcoAiEA80XNTT8BMIL2\nBmGhRhS+wQco/Z1jHyjrG4SXcTNAmmk=\n-----END CERTIFICATE-----\n"
      "lists": "a,b 1e+06"
      "regex": "P_ss"
      "yaml": "list:\n- 1\n- 'a: b'\nsize: 5\nuser: app"
  created-once:
    spec: {"refreshPolicy": "CreatedOnce", "data": [{"secretKey": "user", "remoteRef": {"key": "db", "property": "user"}}]}
    wrote:
      "user": "app"
  on-change:
    spec: {"refreshPolicy": "OnChange", "data": [{"secretKey": "user", "remoteRef": {"key": "db", "property": "user"}}]}
    wrote:
      "user": "app"
  never-refreshed:
    spec: {"refreshInterval": "0s", "data": [{"secretKey": "user", "remoteRef": {"key": "db", "property": "user"}}]}
    wrote:
      "user": "app"
  immutable:
    spec: {"target": {"immutable": true}, "data": [{"secretKey": "user", "remoteRef": {"key": "db", "property": "user"}}]}
    wrote:
      "user": "app"
  deleted-with-source:
    spec: {"target": {"deletionPolicy": "Delete"}, "data": [{"secretKey": "user", "remoteRef": {"key": "apps/db-billing", "property": "user"}}, {"secretKey": "absent", "remoteRef": {"key": "absent", "property": "user"}}]}
    wrote:
      "user": "billing"
  emptied-with-source:
    spec: {"target": {"deletionPolicy": "Merge"}, "dataFrom": [{"extract": {"key": "apps/cache"}}, {"extract": {"key": "absent"}}]}
    wrote:
      "password": "four"
  merged:
    spec: {"target": {"creationPolicy": "Merge"}, "dataFrom": [{"extract": {"key": "apps/db-billing"}}]}
    wrote:
      "password": "two"
      "user": "billing"
  password:
    spec: {"refreshInterval": "0s", "dataFrom": [{"sourceRef": {"generatorRef": {"kind": "Password", "name": "plain"}}}, {"sourceRef": {"generatorRef": {"kind": "UUID", "name": "id"}}, "rewrite": [{"regexp": {"source": "uuid", "target": "instance"}}]}, {"sourceRef": {"generatorRef": {"kind": "ClusterGenerator", "name": "NAMESPACE"}}, "rewrite": [{"regexp": {"source": "password", "target": "token"}}]}]}
    wrote:
      "instance": "33c14381-28af-412c-a677-265dff19afab"
      "password": "3XS)UAwy5CK[*b27t,9}"
      "token": "3c5337337459677e"
  password-in-template:
    spec: {"data": [{"secretKey": "user", "remoteRef": {"key": "db", "property": "user"}}], "dataFrom": [{"sourceRef": {"generatorRef": {"kind": "Password", "name": "plain"}}}], "target": {"template": {"data": {"url": "postgres://{{ .user }}:{{ .password | urlquery }}@db/shop"}}}}
    wrote:
      "url": "postgres://app:1%3AW6u50Y%60yn%2AkRL7M%5DV~@db/shop"
  password-encoded:
    spec: {"dataFrom": [{"sourceRef": {"generatorRef": {"kind": "Password", "name": "encoded"}}}]}
    wrote:
      "a": "dm40THJMSCRcNGEwOSwyZU1gNHA3bzVEK1csXHl6Sjo="
      "b": "MFt7NDQ3QThja2o5UG4qYlc0QWhuW2NnOjhzWi9qfCE="
  ssh:
    spec: {"dataFrom": [{"sourceRef": {"generatorRef": {"kind": "SSHKey", "name": "deploy"}}}]}
    wrote:
      "privateKey": "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAaAAAABNl\nY2RzYS1zaGEyLW5pc3RwMjU2AAAACG5pc3RwMjU2AAAAQQQHITLCn0uTdtcmLZKp\nbpH+7xwI7R6VCb1uvlFWdHlEZPOLkqA7d9ZEbvEUvzZ7WKncN5Y8LSKy+x/M4v5V\nd7mQAAAAoAJW5KMCVuSjAAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAy\nNTYAAABBBAchMsKfS5N21yYtkqlukf7vHAjtHpUJvW6+UVZ0eURk84uSoDt31kRu\n8RS/NntYqdw3ljwtIrL7H8zi/lV3uZAAAAAhANl01gFtTanFou9aYri38CCqNmId\nB3YL6T2bBk/Jk/36AAAABmRlcGxveQE=\n-----END OPENSSH PRIVATE KEY-----\n"
      "publicKey": "ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBAchMsKfS5N21yYtkqlukf7vHAjtHpUJvW6+UVZ0eURk84uSoDt31kRu8RS/NntYqdw3ljwtIrL7H8zi/lV3uZA= deploy\n"
  ssh-in-template:
    spec: {"dataFrom": [{"sourceRef": {"generatorRef": {"kind": "SSHKey", "name": "deploy"}}}], "target": {"template": {"type": "kubernetes.io/ssh-auth", "data": {"ssh-privatekey": "{{ .privateKey }}"}}}}
    wrote:
      "ssh-privatekey": "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAaAAAABNl\nY2RzYS1zaGEyLW5pc3RwMjU2AAAACG5pc3RwMjU2AAAAQQQWEC9DOaySeFtMJCdY\niYqH9jV39fy1uOFVtJVhxsOJGxygbdS8IW6/iGORbhtCNTcl/gkcrJCY/+hpsYcM\nsuvCAAAAoFBbOcdQWznHAAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAy\nNTYAAABBBBYQL0M5rJJ4W0wkJ1iJiof2NXf1/LW44VW0lWHGw4kbHKBt1Lwhbr+I\nY5FuG0I1NyX+CRyskJj/6Gmxhwyy68IAAAAgCRpd39yXWCeceAtFrYSvWUn47r+/\nXimH2zq0APZ/6cUAAAAGZGVwbG95AQI=\n-----END OPENSSH PRIVATE KEY-----\n"
