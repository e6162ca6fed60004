name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # A Debian container, because .ci/run installs Debian's Chromium with apt-get, as root.
    runs-on: ubuntu-latest
    container: python:3.14-bookworm
    timeout-minutes: 45
    env:
      PIP_NO_CACHE_DIR: "1"
      PVTG_BENCH_TEST_DATA: /tmp/real-data
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: /tmp/real-data
          key: real-data-${{ hashFiles('benchmark/pvtg_bench/datasets/sources/**/*.py') }}
      - run: make .venv/.dev
      - run: .venv/bin/python -m tests.fetch_real_data "$PVTG_BENCH_TEST_DATA"
      - run: .ci/run
