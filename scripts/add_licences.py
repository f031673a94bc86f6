#!/usr/bin/env python3
"""Copy into a folder the licences of some libraries, from the toolchain's packages that they came from.

usage: add_licences.py TOOLCHAIN FOLDER LIBRARY...
"""

import json
import re
import shutil
import sys
from pathlib import Path

DEBIAN = Path("/usr/share")
# The packages of GCC's libraries hold only the exception, and not the licences that it belongs to.
FROM_DEBIAN = {
    "random123.txt": DEBIAN / "doc/librandom123-dev/copyright",
    "GPL-3": DEBIAN / "common-licenses/GPL-3",
    "LGPL-2.1": DEBIAN / "common-licenses/LGPL-2.1",
}


def main(toolchain: Path, folder: Path, libraries: list[str]) -> None:
    packages = [json.loads(path.read_text()) for path in toolchain.glob("conda-meta/*.json")]
    folder.mkdir(parents=True, exist_ok=True)
    for library in [*libraries, "libxxhash.so"]:  # xxHash and Random123 are compiled in.
        name = re.sub(r"-[0-9a-f]{8}\.", ".", Path(library).name)  # auditwheel puts a hash into each name.
        [source] = (Path(own["extracted_package_dir"]) for own in packages if f"lib/{name}" in own["files"])
        texts = [path.read_bytes() for path in sorted(source.glob("*/licenses/**/*")) if path.is_file()]
        if not texts:
            sys.exit(f"{source} has no licence for {name}")
        (folder / f"{name}.txt").write_bytes(b"\n\n".join(texts))
    for name, path in FROM_DEBIAN.items():
        shutil.copyfile(path, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
