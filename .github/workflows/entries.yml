name: Check entries

# Not pull_request_target: a fork's run gets no secrets, and a token that can only read.
on:
  pull_request:
    paths: [submissions, "submissions/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          path: proposed
          fetch-depth: 2
          persist-credentials: false
      # That checkout is a merge whose first parent is the base branch. All code comes from there.
      - name: Check out the base branch
        run: git -C proposed worktree add --detach ../trusted HEAD^1
      - name: Check that only entries change
        # Only maintainers can push a branch to this repository, and they keep the ledger.
        if: github.event.pull_request.head.repo.full_name != github.repository
        working-directory: proposed
        run: bash ../trusted/.github/check-entry-paths.sh HEAD^1 HEAD
      - uses: actions/setup-python@v5
        with:
          python-version-file: trusted/.python-version
      - run: pip install ./trusted
      - name: Read the entries as data
        run: pvtg-bench leaderboard build proposed/submissions --out site
      - uses: actions/upload-artifact@v4
        with:
          name: site-preview
          path: site
          retention-days: 14
