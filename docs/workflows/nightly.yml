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
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # List pytest-coverage-calib there by its git URL.
      - run: pip install -r requirements.txt
      # The cache carries the reports from night to night. GitHub drops it after a week without a run; the artifact
      # below has them all for 90 days.
      - uses: actions/cache/restore@v5
        with:
          path: |
            .calib-journal
            calib-reports
          key: calib-nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calib-nightly-
      # Stored models are checked only if pytest.ini names them, as in "calib_models = models/*.pas".
      - name: The gate, without its quick passes
        run: pytest -n auto -m coverage_check --calib-max-time=3000 --calib-markdown="$GITHUB_STEP_SUMMARY"
      # Checks with a baseline face the target here. If some are known to miss it, give them expect=, or add
      # "continue-on-error: true" to this step: the history still fails when a figure changes.
      - name: Fresh evidence
        if: ${{ !cancelled() }}
        run: >-
          pytest -n auto -m coverage_check --calib-against=target --calib-seed=random --calib-runs=3000
          --calib-resume --calib-journal=.calib-journal --calib-max-time=16800
          --calib-json="calib-reports/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.json"
          --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html
      - name: History
        if: ${{ !cancelled() }}
        run: >-
          python -m pytest_coverage_calib history calib-reports --fail-on-change
          --markdown="$GITHUB_STEP_SUMMARY" --html=history.html
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: |
            .calib-journal
            calib-reports
          key: calib-nightly-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: calibration
          retention-days: 90
          path: |
            calibration.html
            history.html
            calib-reports
