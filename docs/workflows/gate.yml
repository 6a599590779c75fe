name: Calibration gate

on: pull_request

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
      - run: pytest -n auto --calib-markdown="$GITHUB_STEP_SUMMARY" --calib-html=calibration.html
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: calibration
          path: calibration.html
