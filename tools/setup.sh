# shellcheck shell=bash
# Shell functions that install what is missing and build a preset. ./dev and .ci/run source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly root
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '==> %s\n' "$*" >&2; }

# Runs a command under a lock, since CI's steps run side by side and apt-get allows one at a time.
alone() { flock "$root/tools/setup.sh" "$@"; }

# Installs those of the named Debian or Ubuntu packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "Not Debian or Ubuntu, so nothing is installed. This step needs: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing with apt-get: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    alone "${as_root[@]}" apt-get update -qq || say "Some package lists could not be updated; trying with the others"
    alone "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# CMake, Ninja and a compiler: $CXX if it is set, else g++ 12 or newer.
need_toolchain() {
    need_packages cmake ninja-build g++ "$@"
    if [[ -z ${CXX:-} ]] && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
        need_packages g++-12
        export CXX=g++-12
    fi
}

need_clang() { need_packages clang-19 libclang-rt-19-dev libomp-19-dev; }

need_emulator() {
    need_toolchain doctest-dev libbenchmark-dev libboost-context-dev librocprim-dev
    need_clang
}

need_hip() {
    need_toolchain doctest-dev libbenchmark-dev lld-19 clang-tools-19 libamdhip64-dev rocm-device-libs librocprim-dev
    need_clang
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# nvcc, and the disassembler that reads its output. Debian's are too old for C++20.
need_cuda() {
    need_toolchain doctest-dev python3 libbenchmark-dev
    export PATH=$PATH:/usr/local/cuda/bin:$root/build/cuda-toolkit/bin
    local missing=() conda
    command -v nvcc >/dev/null || missing+=(cuda-nvcc-impl)
    command -v nvdisasm >/dev/null || missing+=(cuda-nvdisasm)
    ((${#missing[@]} > 0)) || return 0
    if ! conda=$(find_conda); then
        say "This step needs ${missing[*]}. Install the CUDA toolkit, or micromamba to have them fetched."
        return 1
    fi
    say "Installing from conda-forge into build/cuda-toolkit: ${missing[*]}"
    "$conda" create -q -y -p "$root/build/cuda-toolkit" --override-channels -c conda-forge cuda-version=13.0 "${missing[@]}"
}

# The headers and device libraries of ROCm 6.4, unpacked into build/rocm. Debian has them only in sid, which moves.
need_current_rocm() {
    need_toolchain doctest-dev python3 lld-19 clang-tools-19 debian-archive-keyring
    need_clang
    local folder=$root/build/rocm mirror conda package
    [[ -e $folder/device/lib/amdgcn/bitcode ]] && return
    if ! conda=$(find_conda); then
        say "This step needs rocm-device-libs from conda-forge. Install micromamba to have it fetched."
        return 1
    fi
    say "Unpacking HIP, rocPRIM and rocBLAS from Debian sid into build/rocm"
    mkdir -p "$folder"/apt/{lists/partial,cache}
    # shellcheck disable=SC2016 # apt fills it in
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$folder/apt/sid.list"
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/apt/sid.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt/cache")
    "${apt[@]}" update
    (cd "$folder/apt" && "${apt[@]}" download libamdhip64-dev librocprim-dev librocblas-dev)
    for package in "$folder"/apt/*.deb; do dpkg -x "$package" "$folder"; done
    "$conda" create -q -y -p "$folder/device" --override-channels -c conda-forge --no-deps rocm-device-libs=6.4.3
}

# oneDNN and Eigen, from conda-forge because Debian's are years older. The benchmarks also run without them.
need_peers() {
    [[ -e $root/build/peers/include/dnnl.hpp ]] && return
    local conda
    if conda=$(find_conda); then
        say "Installing oneDNN and Eigen from conda-forge into build/peers"
        "$conda" create -q -y -p "$root/build/peers" --override-channels -c conda-forge 'onednn>=3.13=omp*' 'eigen>=5'
    else
        say "Going on without oneDNN and Eigen. To compare with them, install micromamba and run this again."
    fi
}

# need_conda_python FOLDER DESCRIPTION PACKAGE...: a Python with those packages, in build/FOLDER.
need_conda_python() {
    local folder=build/$1 description=$2 conda
    [[ -x $root/$folder/bin/python ]] && return
    if ! conda=$(find_conda); then
        say "This step needs $description from conda-forge. Install micromamba to have them fetched."
        return 1
    fi
    say "Installing $description from conda-forge into $folder"
    "$conda" create -q -y -p "$root/$folder" --override-channels -c conda-forge python=3.12 "${@:3}"
}

# PyTorch is the build without MKL, which is a third of the size.
need_frameworks() {
    need_toolchain doctest-dev libdlpack-dev libopenmpi-dev openmpi-bin
    need_conda_python frameworks "PyTorch, mdspan and DLPack" 'pytorch>=2.6=cpu_generic*' mdspan 'dlpack>=1'
}

# The tokenizer, and the peers that the language model is checked and timed against.
need_language_model() {
    need_toolchain nlohmann-json3-dev
    need_conda_python llm-python "PyTorch, Transformers and ONNX Runtime" \
        pytorch-cpu 'transformers>=4.56' onnx onnxruntime
}

need_python_linters() {
    [[ -x $root/build/linters/bin/mypy ]] && return
    need_packages python3 python3-venv
    say "Installing ruff, mypy and NumPy with pip into build/linters"
    python3 -m venv "$root/build/linters"
    "$root/build/linters/bin/pip" install -q --disable-pip-version-check 'ruff~=0.17.8' 'mypy~=2.5' numpy
}

# From version 22, clang-tidy leaves out the system's headers, which halves its time.
need_linters() {
    need_packages clang-format-19 clang-tidy-22 jq
    need_python_linters
}

# Builds tensorops-onnx. Its tests make their models, and find the right answers, with ONNX's Python packages.
need_importer() {
    need_toolchain libonnx-dev libprotobuf-dev
    build onnx
    need_onnx_packages
}

# What exports the models that ./dev models imports, and the peers that they and gradients are timed against.
need_model_packages() {
    need_conda_python models-python "PyTorch, Transformers, timm and ONNX Runtime" \
        pytorch-cpu 'transformers>=4.56' timm onnx onnxruntime
}

need_onnx_packages() {
    "$root/build/onnx-python/bin/python" -c 'import onnx, onnxruntime' 2>/dev/null && return
    need_packages python3 python3-venv
    say "Installing ONNX and ONNX Runtime with pip into build/onnx-python"
    python3 -m venv "$root/build/onnx-python"
    "$root/build/onnx-python/bin/pip" install -q --disable-pip-version-check 'onnx~=1.24.0' 'onnxruntime~=1.32.0'
}

# Usage: configure PRESET [CMAKE OPTIONS...]   It leaves out the tests that match $TENSOROPS_SKIP_<preset>.
configure() {
    local skip=TENSOROPS_SKIP_${1//-/_}
    cmake -S "$root" --preset "$@" -DTENSOROPS_TEST_SKIP="${!skip:-}" --no-warn-unused-cli --log-level=WARNING >/dev/null
}

# Usage: build PRESET [TARGET...]
build() {
    configure "$1"
    cmake --build "$root/build/$1" ${2:+--target "${@:2}"} -- -k 0 >&2
}

# Usage: run_tests PRESET [CTEST OPTIONS...]
run_tests() {
    ctest --test-dir "$root/build/$1" --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" --timeout 600 \
        --output-on-failure --no-tests=error "${@:2}"
}
