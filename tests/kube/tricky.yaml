# Where YAML parsers disagree. tricky.json is what kubectl makes of this file; a cluster test holds it to that.
apiVersion: example.com/v1
kind: Sample
metadata: {name: tricky}
integers: [0644, 0o644, 0O17, 08, 089, 0x1F, -0x1f, 0b101, -0b11, 1_000, 0_7, +12, -0, 00, 9223372036854775807]
floats: [1e-3, 1E3, 1.0, 1., .5, -.5, +1.5e+3, 1_0.5, .5_0, 3.10, 1e21, 1.5e18, -0.0, 1e19, 123456789012345678901234567890]
booleans: [y, Y, yes, Yes, YES, n, N, no, NO, on, Off, true, True, FALSE]
nulls: [~, null, Null, NULL]
text: [12:30, 190:20:30.15, 2024-01-01, 2024-01-01T10:00:00Z, 2001-12-14 21:59:43.10 -5, =, yEs, nil, 1e999, 0x, 0b2, 0x1p3]
more text: [_1, ._5, 1.2.3, 1e, +, ., 500m, 0xFFFFFFFFFFFFFFFFF, inf, NaN, "yes", '0644', <<, ٣]
tags: [!!str 12, !!int "12", !!float 3, !!bool "yes"]
keys: {on: a, n: b, 0x10: c, 2024-01-01: i, "<<": j}
anchors:
  base: &base {a: 1, b: 2}
  other: &other {b: 3, c: 4}
  merged first: {<<: *base, a: 9}
  merged last: {a: 9, <<: *base}
  merged list: {<<: [*base, *other]}
  merged twice: {<<: *base, <<: *other}
  merged inline: {<<: {z: 1}}
  word: &word yes
  again: &word 7
  latest: *word
folded: >-
  one
  two

  three
escapes: "\e\t\0\x41\u00e9\U0001F600\N\_\L\
  joined"
tab inside: a	b
script: |
  #!/bin/sh
  ---
  	echo "indented by a tab"
