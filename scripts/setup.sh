#!/usr/bin/env bash
# Installs what the build lacks, and says what that is first. With --tests, also what the tests and
# linters lack. CUDA is optional and is never installed.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(build-essential cmake libopenmpi-dev openmpi-bin libhdf5-dev hdf5-tools libopenblas-dev
    liblapacke-dev libjansson-dev libyaml-dev libsuitesparse-dev python3-dev
    zlib1g-dev libzip-dev libmatio-dev liblzf-dev libsuperlu-dev libmetis-dev)
if [[ ${1:-} == --tests ]]; then
    packages+=(libcmocka-dev clang-format clang-tidy shellcheck python3-venv git ccache
        slurmctld slurmd slurm-client munge iproute2 octave pkgconf man-db environment-modules
        libopenblas0-serial libopenblas0-openmp libopenblas0-pthread)
fi

install_packages() {
    if [[ -n ${CONDA_PREFIX:-} && -x $CONDA_PREFIX/bin/mpicc ]]; then
        return # the environment of environment.yml is active
    fi
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of:"
        echo "  ${packages[*]}"
        return
    fi
    local missing=() as_root=() package
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! sudo -n true 2>/dev/null && ! id -nG | grep -qwE 'sudo|admin|wheel'; then
            echo "Without root these cannot be installed, so the build will look for them elsewhere:"
            echo "  ${missing[*]}"
            return
        fi
        as_root=(sudo)
    fi
    echo "Installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_python_packages() {
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    echo "Installing with pip into .venv: $(tr '\n' ' ' <tests/requirements.txt)"
    python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
}

install_packages
if [[ ${1:-} == --tests ]]; then
    install_python_packages
fi
