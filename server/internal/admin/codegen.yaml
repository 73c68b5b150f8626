package: admin
output: server/internal/admin/server.gen.go
generate:
  chi-server: true
  strict-server: true
additional-imports:
  - package: stickler/api
    alias: .
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [GPC0, GPC1, GPT0]
