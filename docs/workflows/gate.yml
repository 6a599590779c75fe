name: Calibration gate

# A pull request can use the journals of the main branch, so that runs too.
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  calibration:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # List pytest-coverage-calib there by its git URL.
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v5
        with:
          path: .calib-journal
          key: calib-gate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calib-gate-
      # A quick pass can miss a change to fewer than half of the fits; nightly.yml looks at all of them.
      # Stored models are checked only if pytest.ini names them, as in "calib_models = models/*.pas".
      - run: >-
          pytest -n auto --calib-quick --calib-journal=.calib-journal --calib-max-time=1500
          --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html
      # A pull request that saves a baseline again passes, whatever has changed. This shows its reviewer what that is.
      - name: Changes to baselines
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git fetch --depth=1 origin "$BASE"
          git worktree add "$RUNNER_TEMP/base" "$BASE"
          python -m pytest_coverage_calib compare "$RUNNER_TEMP/base" . >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .calib-journal
          key: calib-gate-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: calibration
          path: calibration.html
