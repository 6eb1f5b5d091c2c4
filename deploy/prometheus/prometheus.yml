# For a Prometheus on the compose network. Make its token with `guildhall token create prometheus`.
global: { scrape_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: guildhall
    authorization: { credentials_file: guildhall-token }
    static_configs:
      - targets: ["gateway:7701", "router:7702", "tools:7704", "memory:7705", "scorer:7706", "workflow:7707"]
    dns_sd_configs:
      - { names: [runtime], type: A, port: 7703 }
