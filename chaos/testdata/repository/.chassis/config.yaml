version: 1
provider: scripted
providers:
  scripted: {command: sh worker.sh}
write: ["work/**"]
min_free_disk: 8MB
github: {repository: acme/shop}
