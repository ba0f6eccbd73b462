# List the recipes
default:
    @just --list --unsorted

# Replay scenarios: all, or the paths and flags given
run *args='scenarios':
    cargo run -- run {{args}}

# Run every test that needs no server
test *args:
    cargo test {{args}}

# Search scenarios for crash and race bugs
explore *args='scenarios':
    cargo run -- explore {{args}}

# Rewrite the snapshots; read the diff before you commit it
snapshots:
    cargo run -- run scenarios --snapshots update

# Rewrite the generated CRDs
generate:
    cargo run --quiet --bin understudy-operator -- crds > operator/deploy/crds.yaml.new
    mv operator/deploy/crds.yaml.new operator/deploy/crds.yaml

# Check format and lints
lint:
    ci/lint

# Run every gate of CI
ci:
    .ci/run
