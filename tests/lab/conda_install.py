"""Installs conda-forge packages into a prefix: conda_install.py PREFIX SPEC..."""
import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


asyncio.run(main(sys.argv[1], sys.argv[2:]))
# rattler's worker threads can crash the interpreter while it shuts down.
os._exit(0)
