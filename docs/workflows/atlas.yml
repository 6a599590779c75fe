name: Calibration atlas

on:
  pull_request:
  push:
    branches: [main, dev]
  schedule:
    - cron: "17 1 * * *"

permissions:
  contents: read

jobs:
  atlas:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.14"
            packages: numpy==2.3.* scipy==1.16.* pandas==2.3.*
          - python: "3.14"
            packages: numpy==2.4.* scipy==1.17.* pandas==3.0.*
          - python: "3.15"
            packages: numpy scipy pandas
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # The dot is your checkout of Pastas. List pytest-coverage-calib in that file by its git URL.
      - run: pip install . -r requirements-calib.txt ${{ matrix.packages }}
      # By day: are the fits those of the committed folder calib_baselines?
      - if: github.event_name != 'schedule'
        run: pytest -n auto --pyargs pytest_coverage_calib.atlas --calib-quick --calib-markdown="$GITHUB_STEP_SUMMARY"
      # By night: do the intervals hold, on records that no earlier run has seen?
      - if: github.event_name == 'schedule'
        run: >-
          pytest -n auto --pyargs pytest_coverage_calib.atlas --calib-against=target --calib-seed=random
          --calib-markdown="$GITHUB_STEP_SUMMARY"
