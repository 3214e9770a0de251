version: 1
models:
  - name: local                     # in the results
    model: my-model                 # at the provider; by default the name
    base_url: http://127.0.0.1:8080/v1
    api_key_env: LOCAL_KEY          # the variable, never the key
    prices: {input: 0.4, cached_input: 0.1, output: 1.6}   # USD per million tokens
    parameters: {temperature: 0}    # added to each request
    timeout_seconds: 300
    retries: 5
