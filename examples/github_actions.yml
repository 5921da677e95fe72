# One job per backend. Copy this to .github/workflows/, and set the repository variables
# ULPGATE_GIT_URL and ULPGATE_COMMIT. It expects ci/kernels.batch and ci/known/BACKEND in your
# repository. Start the latter as an empty file; `ulpgate accept` fills it from a job's results.jsonl.
name: Kernels

on:
  pull_request:
  merge_group:

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-latest
    container: gcc:16
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: package
          key: ulpgate-gcc-16-${{ vars.ULPGATE_COMMIT }}
      - name: Build the .deb
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.ULPGATE_GIT_URL }}
          COMMIT: ${{ vars.ULPGATE_COMMIT }}
        run: |
          apt-get update
          apt-get install -y --no-install-recommends pipx ninja-build dpkg-dev file libcli11-dev \
            libfmt-dev libhwy-dev nlohmann-json3-dev libdnnl-dev libeigen3-dev
          PIPX_BIN_DIR=/usr/local/bin pipx install 'cmake>=4.4'
          git clone "$URL" ulpgate
          git -C ulpgate checkout "$COMMIT"
          cmake -S ulpgate -B build -G Ninja
          cmake --build build --target package
          mkdir package
          mv build/ulpgate_*.deb package
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: package

  check:
    name: ${{ matrix.name }}
    needs: package
    runs-on: ubuntu-latest
    container: gcc:16
    strategy:
      fail-fast: false
      matrix:
        include:
          # Runners differ in their CPUs, and known failures hold for one set of kernels.
          - {name: onednn, backend: "onednn:isa=avx2"}
          - {name: blas, backend: blas, packages: libopenblas0}
          - {name: eigen, backend: eigen}
          - {name: python, backend: "python:file=kernels.py"}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: package
          path: package
      - name: Install
        run: |
          apt-get update
          apt-get install -y ./package/ulpgate_*.deb ${{ matrix.packages }}
      - name: Check
        run: |
          mkdir report
          ulpgate --backend='${{ matrix.backend }}' --known-failures='ci/known/${{ matrix.name }}' \
            --json=report/results.jsonl --junit=report/junit.xml --html=report/index.html \
            --markdown=report/summary.md --repro-dir=report/repro --batch=ci/kernels.batch
      - name: Summarize
        if: ${{ !cancelled() }}
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: report
