name: Nightly calibration

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-calibration

jobs:
  calibration:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # List pytest-coverage-calib there by its git URL.
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v4
        with:
          path: .calib-journal
          key: calib-journal-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calib-journal-
      - run: >
          pytest -n auto -m coverage_check
          --calib-seed=random --calib-runs=10000
          --calib-resume --calib-journal=.calib-journal --calib-max-time=19800
          --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html --calib-json=calibration.json
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .calib-journal
          key: calib-journal-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: calibration
          path: calibration.*
