# Lets bubblewrap make namespaces and mounts inside the container, for hosts whose kernel is too old for Landlock.
# That weakens the wall between the container and its host: see docs/deployment.md.
services:
  chassis:
    environment:
      CHASSIS_SANDBOX: bubblewrap
    security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
