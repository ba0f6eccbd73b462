# A GitHub Actions workflow that gates pull requests on your operator's scenarios.
#
# Copy it to .github/workflows/understudy.yaml and set the repository variable UNDERSTUDY_GIT to Understudy's Git URL.
# It takes the operator's command, CRDs and scenarios from your understudy.yaml (see docs/cli.md).
name: Scenarios

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  UNDERSTUDY_GIT: ${{ vars.UNDERSTUDY_GIT }}

jobs:
  scenarios:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # Add numbers to divide a long suite. Each shard needs at least one scenario.
        shard: [1]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4

      - name: Find Understudy's commit
        id: understudy
        run: echo "commit=$(git ls-remote "${UNDERSTUDY_GIT:?set this repository variable}" HEAD | cut -f1)" >> "$GITHUB_OUTPUT"

      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/understudy
          key: understudy-${{ runner.os }}-${{ runner.arch }}-${{ steps.understudy.outputs.commit }}

      - name: Install Understudy
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          COMMIT: ${{ steps.understudy.outputs.commit }}
        run: cargo install --locked --git "$UNDERSTUDY_GIT" --rev "$COMMIT" understudy

      # Build or install your operator here, so that the command in understudy.yaml starts it.

      # A failing line is annotated in the pull request.
      - name: Run
        run: >
          understudy run --shard "$SHARD" --snapshots check
          --junit reports/junit.xml --html reports/run.html --conformance "$GITHUB_STEP_SUMMARY"

      - name: Explore
        run: >
          understudy explore --shard "$SHARD" --budget 10m
          --json reports/explore.json --html reports/explore.html --replays reports/replays

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: understudy-${{ matrix.shard }}
          path: reports
