name: Deploy the leaderboard

on:
  push:
    branches: [main]
    paths: ["submissions/**", "leaderboard/**", "benchmark/**", .github/workflows/pages.yml]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install .
      - run: pvtg-bench leaderboard build submissions --out site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  # A job of its own, so that the job which reads strangers' files cannot deploy.
  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
