version: 1
name: audit
terminals: {reviewed: success, stopped: failure}
stages:
  - {id: production, use: production_capture, next: {captured: clone, unavailable: clone}}
  - {id: clone, use: clone_build, next: {built: both, failed: stopped, incomplete: stopped}}
  - id: both
    require: [stages.production.outcome == "captured"]
    next: {passed: compare, failed: stopped}
  - id: compare
    use: surface_compare
    with: {clone: {expr: stages.clone.result.surfaces.clone}, production: {expr: stages.production.result.surfaces.production}}
    next: {same: lint, drift: lint}
  - id: lint
    use: surface_lint
    with: {clone: {expr: stages.clone.result.surfaces.clone}, production: {expr: stages.production.result.surfaces.production}}
    next: {passed: claims, failed: claims}
  - id: claims
    use: surface_claims
    with:
      clone: {expr: stages.clone.result.surfaces.clone}
      production: {expr: stages.production.result.surfaces.production}
      claims: {expr: config.values.claims}
    next: {passed: rehearse, failed: rehearse}
  - id: rehearse
    use: surface_rehearse
    with: {production: {expr: stages.production.result.surfaces.production}, claims: {expr: config.values.claims}}
    next: {passed: review, failed: review, incomplete: review}
  - id: review
    fork: {question: "Repair the confirmed findings?", options: {repair: {}, leave: {}}, otherwise: human}
    next: {repair: reviewed, leave: stopped}
