import os

# They need Chromium and Playwright, which .ci/checks/browser.sh installs.
collect_ignore = [] if os.environ.get("RCA_BROWSER_TESTS") else ["browser"]
