"""Runs the notebooks through Jupyter's nbclient, and stores their outputs.

With --check, or with a kernel other than nplab, the files stay as they are.
"""

import argparse
import os
import pathlib
import subprocess
import sys
import tempfile
import time

import nbclient
import nbformat

HERE = pathlib.Path(__file__).resolve().parent


def tidy(notebook):
    """Keeps one form of each figure: PNG, which also shows in a notebook that is not trusted yet."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.data.pop("image/svg+xml", None)


def run(path, kernel, store):
    notebook = nbformat.read(path, as_version=4)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:  # For what the cells write.
        nbclient.NotebookClient(
            notebook, kernel_name=kernel, timeout=600, record_timing=False, resources={"metadata": {"path": folder}}
        ).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr" and kernel == "nplab":  # An unchecked error. Other kernels chat there.
                sys.exit(f"{path.name}, cell {cell.execution_count}: {output.text}")
    print(f"{path.name}: {time.monotonic() - start:.1f} s", flush=True)
    if store:
        tidy(notebook)
        draft = path.with_suffix(".tmp")
        nbformat.write(notebook, draft)
        draft.replace(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=pathlib.Path, default=sorted(HERE.glob("*.ipynb")))
    parser.add_argument("--kernel", default="nplab")
    parser.add_argument("--binary", default=HERE.parent / "bin" / "nplab", help="that serves as the kernel nplab")
    parser.add_argument("--check", action="store_true", help="store nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as prefix:
        if arguments.kernel == "nplab":
            subprocess.run([arguments.binary, "kernel", "install", "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
            os.environ["JUPYTER_PATH"] = os.path.join(prefix, "share", "jupyter")
        for path in arguments.notebooks:
            run(path, arguments.kernel, arguments.kernel == "nplab" and not arguments.check)


if __name__ == "__main__":
    main()
