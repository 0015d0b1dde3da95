"""`python -m tests.sanitized [PYTEST ARGS]` runs pytest with the C under AddressSanitizer and UBSan.

It builds a copy of the package in build/sanitized, and so leaves the libraries in the checkout as they are.
"""

import os
import shutil
import subprocess
import sys

from armlet.cross import layout, native
from tests.support.command import CHECKOUT

FLAGS = ("-g", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")


def main():
    build = CHECKOUT / "build/sanitized"
    package = build / "armlet"
    shutil.rmtree(package, ignore_errors=True)
    for folder in layout.FOLDERS:
        shutil.copytree(CHECKOUT / folder, package / folder, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    compiler = native.Compiler(("gcc",), (*FLAGS, *native.flags_from("CFLAGS")))
    native.build_libraries(compiler, package, package, build / "objects")
    runtime = subprocess.run(["gcc", "-print-file-name=libasan.so"], capture_output=True, text=True, check=True)
    # Python does not free all that it allocates, so leaks are left to the tests of long runs.
    environment = os.environ | {
        "PYTHONPATH": str(build),
        "LD_PRELOAD": runtime.stdout.strip(),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:abort_on_error=1",
        "UBSAN_OPTIONS": "abort_on_error=1",
    }
    check = "from armlet.delegates.neon import library; print(library.PATH)"
    found = subprocess.run([sys.executable, "-c", check], env=environment, capture_output=True, text=True, check=True)
    if not found.stdout.startswith(str(package)):
        sys.exit(f"The tests would use {found.stdout.strip()}, which has no sanitizers")
    # A sanitizer writes its report as it ends the process, so pytest must not hold that back.
    os.execve(sys.executable, [sys.executable, "-m", "pytest", "--capture=sys", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
