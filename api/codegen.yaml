package: api
output: api/api.gen.go
generate:
  models: true
  client: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [GPC0, GPC1, GPT0]
  skip-response-body-getters: true
  skip-client-response-content-type: true
  exclude-operation-ids: [getSpecification] # decoding it would need a YAML library
