name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-python@v5
      with:
        python-version: "3.12"
    # The wrapper's tests build a pod out of user namespaces, which Ubuntu's AppArmor denies to ordinary users.
    - name: Allow user namespaces
      run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install the third shell that the wrapper is tested on
      run: sudo apt-get update && sudo apt-get install --yes busybox-static
    - run: make test

  images:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - run: docker build --tag trialhook .
    - run: docker build --tag trialhook-collector --target collector .
    - name: Start each image
      run: |
        docker run --rm trialhook serve --help
        docker run --rm trialhook-collector collect --help
