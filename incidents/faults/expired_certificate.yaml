version: 1
cause: expired_certificate
trigger: outside
service: [service, gateway]
change: [service.throw += 0.75]
logs:
  - {rate: 10 * live, text: "TLS handshake error from {{ip}}:{{port}}: remote error: tls: bad certificate"}
  - {rate: 6 * live, at: callers, traced: true, text: "connect to {{service}}: x509: certificate has expired or is not yet valid"}
metric: error_rate_pct
cures: [rotate_cert]
fixes: [rotate_cert]
remediation: rotate-cert
debrief: "The certificate of {{service}} expired. New connections to it fail, and only those already open still work."
