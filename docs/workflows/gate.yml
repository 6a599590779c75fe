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
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # List pytest-coverage-calib there by its git URL.
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v4
        with:
          path: .calib-journal
          key: calib-gate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calib-gate-
      - run: >-
          pytest -n auto --calib-resume --calib-journal=.calib-journal
          --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .calib-journal
          key: calib-gate-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: calibration
          path: calibration.html
