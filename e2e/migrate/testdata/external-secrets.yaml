# What External Secrets 2.9.0 wrote for each spec, from a Vault secret with the stored fields.
# KEY stands for that secret. KV v2 rounds numbers, so kv2 has the keys in which it differs from KV v1.
stored: |
  {"text": "a<b>&c", "object": {"z": "a<b>&c\u2028é", "a": [1, 1.50, 1e21, null], "id": 9007199254740993},
   "list": ["<", {"b": "&"}], "none": null, "huge": 1e21, "tiny": 1e-7, "million": 1000000, "long": 12345678901234567890, "ratio": 1.50, "on": true,
   "a b": "space", "x/y": "slash", "": "nameless",
   "nested": {"none": null, "huge": 1e21, "ratio": 1.50, "long": 12345678901234567890, "inner": {"k": "<"}, "user@host": "at"},
   "packed": "{ \"z\": {\"b\": 1.0,\n \"a\": \"<\\/\"}, \"n\": 1E3, \"million\": 1000000, \"c d\": null}",
   "encoded": {"a b": "YWJj", "none": null}}
cases:
  properties:
    spec: {"data": [{"secretKey": "text", "remoteRef": {"key": "KEY", "property": "text"}}, {"secretKey": "object", "remoteRef": {"key": "KEY", "property": "object"}}, {"secretKey": "list", "remoteRef": {"key": "KEY", "property": "list"}}, {"secretKey": "none", "remoteRef": {"key": "KEY", "property": "none"}}, {"secretKey": "huge", "remoteRef": {"key": "KEY", "property": "huge"}}, {"secretKey": "tiny", "remoteRef": {"key": "KEY", "property": "tiny"}}, {"secretKey": "long", "remoteRef": {"key": "KEY", "property": "long"}}, {"secretKey": "ratio", "remoteRef": {"key": "KEY", "property": "ratio"}}, {"secretKey": "on", "remoteRef": {"key": "KEY", "property": "on"}}, {"secretKey": "packed", "remoteRef": {"key": "KEY", "property": "packed"}}]}
    kv1:
      "huge": '1e21'
      "list": '["\u003c",{"b":"\u0026"}]'
      "long": '12345678901234567890'
      "none": ''
      "object": '{"a":[1,1.50,1e21,null],"id":9007199254740993,"z":"a\u003cb\u003e\u0026c\u2028é"}'
      "on": 'true'
      "packed": "{ \"z\": {\"b\": 1.0,\n \"a\": \"<\\/\"}, \"n\": 1E3, \"million\": 1000000, \"c d\": null}"
      "ratio": '1.50'
      "text": 'a<b>&c'
      "tiny": '1e-7'
    kv2:
      "huge": '1e+21'
      "long": '12345678901234567000'
      "object": '{"a":[1,1.5,1e+21,null],"id":9007199254740992,"z":"a\u003cb\u003e\u0026c\u2028é"}'
      "ratio": '1.5'
  paths:
    spec: {"data": [{"secretKey": "nested.none", "remoteRef": {"key": "KEY", "property": "nested.none"}}, {"secretKey": "nested.huge", "remoteRef": {"key": "KEY", "property": "nested.huge"}}, {"secretKey": "nested.ratio", "remoteRef": {"key": "KEY", "property": "nested.ratio"}}, {"secretKey": "nested.long", "remoteRef": {"key": "KEY", "property": "nested.long"}}, {"secretKey": "nested.inner", "remoteRef": {"key": "KEY", "property": "nested.inner"}}, {"secretKey": "list.1", "remoteRef": {"key": "KEY", "property": "list.1"}}, {"secretKey": "object.a", "remoteRef": {"key": "KEY", "property": "object.a"}}]}
    kv1:
      "list.1": '{"b":"\u0026"}'
      "nested.huge": '1000000000000000000000'
      "nested.inner": '{"k":"\u003c"}'
      "nested.long": '12345678901234567890'
      "nested.none": ''
      "nested.ratio": '1.5'
      "object.a": '[1,1.50,1e21,null]'
    kv2:
      "nested.long": '12345678901234567000'
      "object.a": '[1,1.5,1e+21,null]'
  extracted:
    spec: {"dataFrom": [{"extract": {"key": "KEY"}}]}
    kv1:
      "a_b": 'space'
      "encoded": '{"a b":"YWJj","none":null}'
      "huge": '1000000000000000000000'
      "list": '["\u003c",{"b":"\u0026"}]'
      "long": '12345678901234567000'
      "million": '1000000'
      "nested": '{"huge":1e+21,"inner":{"k":"\u003c"},"long":12345678901234567000,"none":null,"ratio":1.5,"user@host":"at"}'
      "none": ''
      "object": '{"a":[1,1.5,1e+21,null],"id":9007199254740992,"z":"a\u003cb\u003e\u0026c\u2028é"}'
      "on": 'true'
      "packed": "{ \"z\": {\"b\": 1.0,\n \"a\": \"<\\/\"}, \"n\": 1E3, \"million\": 1000000, \"c d\": null}"
      "ratio": '1.5'
      "text": 'a<b>&c'
      "tiny": '0.0000001'
      "x_y": 'slash'
  extracted-object:
    spec: {"dataFrom": [{"extract": {"key": "KEY", "property": "nested"}}]}
    kv1:
      "huge": '1000000000000000000000'
      "inner": '{"k":"\u003c"}'
      "long": '12345678901234567000'
      "none": ''
      "ratio": '1.5'
      "user_host": 'at'
  extracted-string:
    spec: {"dataFrom": [{"extract": {"key": "KEY", "property": "packed"}}]}
    kv1:
      "c_d": ''
      "million": '1000000'
      "n": '1000'
      "z": '{"a":"\u003c/","b":1}'
  decoded:
    spec: {"dataFrom": [{"extract": {"key": "KEY", "property": "encoded", "decodingStrategy": "Base64"}}]}
    kv1:
      "a_b": 'abc'
      "none": ''
  prefixed:
    spec: {"dataFrom": [{"extract": {"key": "KEY", "property": "object"}, "rewrite": [{"regexp": {"source": "(.*)", "target": "APP_$1"}}]}]}
    kv1:
      "APP_a": '[1,1.5,1e+21,null]'
      "APP_id": '9007199254740992'
      "APP_z": 'a<b>&c é'
  templated:
    spec: {"dataFrom": [{"extract": {"key": "KEY"}}], "target": {"template": {"data": {"json": "{{ .text | toJson }}", "pretty": "{{ dict \"a\" .text | toPrettyJson }}", "names": "{{ .a_b }} {{ .x_y }} [{{ .none }}]", "numbers": "{{ with fromJson .packed }}{{ .million }} {{ .n }} {{ int .million }} {{ add .million 1 }} {{ toJson .z }}{{ end }}", "fallback": "{{ index . \"absent\" | default \"none\" }}"}}}}
    kv1:
      "fallback": 'none'
      "json": '"a\u003cb\u003e\u0026c"'
      "names": 'space slash []'
      "numbers": '1e+06 1000 1000000 1000001 {"a":"\u003c/","b":1}'
      "pretty": "{\n  \"a\": \"a\\u003cb\\u003e\\u0026c\"\n}"
