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
    outputs:
      cache-key: ${{ steps.understudy.outputs.cache-key }}
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4

      - name: Find Understudy's commit
        id: understudy
        run: |
          commit=$(git ls-remote "${UNDERSTUDY_GIT:?set this repository variable}" HEAD | cut -f1)
          echo "commit=$commit" >> "$GITHUB_OUTPUT"
          echo "cache-key=understudy-$RUNNER_OS-$RUNNER_ARCH-$commit" >> "$GITHUB_OUTPUT"

      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ~/.cargo/bin/understudy
          key: ${{ steps.understudy.outputs.cache-key }}

      - name: Install Understudy
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          COMMIT: ${{ steps.understudy.outputs.commit }}
        run: cargo install --locked --git "$UNDERSTUDY_GIT" --rev "$COMMIT" understudy

      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ~/.cargo/bin/understudy
          key: ${{ steps.understudy.outputs.cache-key }}

      # Build or install your operator here, so that the command in understudy.yaml starts it.

      # A failing line is annotated in the pull request.
      - name: Run
        run: >
          understudy run --shard "$SHARD" --snapshots check
          --junit reports/junit.xml --html reports/run.html --conformance "$GITHUB_STEP_SUMMARY"

      - name: Explore
        run: >
          understudy explore --shard "$SHARD" --budget 10m
          --json "reports/explore-${SHARD%/*}.json" --replays reports/replays

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: understudy-${{ matrix.shard }}
          path: reports

  # One verdict and one report for the shards' exploration. Make this job the required check.
  verdict:
    needs: scenarios
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/understudy
          key: ${{ needs.scenarios.outputs.cache-key }}
          fail-on-cache-miss: true

      - uses: actions/download-artifact@v4
        with:
          pattern: understudy-*
          path: shards
          merge-multiple: true

      # A shard that failed before it explored has no report, and that fails the merge.
      - name: Merge
        run: understudy merge shards/explore-*.json --html explore.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: exploration
          path: explore.html
