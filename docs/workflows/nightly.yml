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
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # List pytest-coverage-calib there by its git URL. Pin the versions: an unfinished night starts afresh if an
      # upgrade changes its fits.
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v5
        with:
          path: .calib-journal
          key: calib-journal-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calib-journal-
      # Stored models are checked only if pytest.ini names them, as in "calib_models = models/*.pas".
      - run: >
          pytest -n auto -m coverage_check
          --calib-seed=random --calib-runs=10000
          --calib-resume --calib-journal=.calib-journal --calib-max-time=19800
          --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html --calib-json=calibration.json
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .calib-journal
          key: calib-journal-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: calibration
          path: calibration.*
